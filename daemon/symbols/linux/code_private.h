/* code_private.h: shared by code.c, which keeps files and addresses, and symbols.c, which asks the helper. */
#pragma once

#include "base/map.h"
#include "base/number_map.h"
#include "daemon/helpers/linux/process.h"
#include "daemon/symbols/linux/code.h"

struct sea_code_file {
    struct sea_symbols *symbols;
    uint64_t number;
    int fd;
    char *module;
    bool is_kernel, is_closed;
    bool is_borrowed; /* by sea_symbols_add(): it needs no frames, and has a descriptor only while addresses wait */
    unsigned failures;
    struct sea_number_map addresses;   /* by offset */
    uint32_t *frames;                  /* the symbols of the addresses that have several */
    uint64_t *waiting;                 /* offsets */
    struct sea_code_file *prev, *next; /* in the queue, while addresses wait */
};

struct sea_symbols {
    uv_loop_t *loop;
    struct sea_writer *writer;
    struct sea_map borrowed_files;
    uint64_t file_count, open_borrowed;
    struct sea_code_file *queue; /* a utlist list */
    const char *give_up_reason;  /* of the addresses that `given_up` counts */
    uint64_t given_up;

    struct sea_helper *helper;
    size_t asked, answered; /* of the first file's waiting addresses */
    uv_timer_t timer;
    void (*on_idle)(void *context), (*on_finished)(void *context);
    void *idle_context, *finished_context;
    uint64_t give_up_at_ms;
};

/* For a borrowed file: the one symbol that the address has before and after the answer. */
uint32_t sea_code_address_symbol(struct sea_code_file *file, uint64_t offset);
/* Returns false if the answer is malformed. */
bool sea_code_address_name(struct sea_code_file *file, uint64_t offset, const void *answer_untrusted, size_t bytes);
/* Leaves it as MODULE+OFFSET, and counts it in the diagnostic `reason`, a literal. */
void sea_code_address_give_up(struct sea_code_file *file, uint64_t offset, const char *reason);
/* Counts one address in a diagnostic, which a call with NULL writes out. */
void sea_symbols_count(struct sea_symbols *symbols, const char *reason);
/* Once none of its addresses waits. */
void sea_code_file_leave_queue(struct sea_code_file *file);
