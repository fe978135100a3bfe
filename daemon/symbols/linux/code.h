/* code.h: the frames at a code address, with inlined functions, for a source that can wait for them. */
#pragma once

#include "storage/write/writer.h"

struct sea_symbols;

/* An ELF file, or the kernel. */
struct sea_code_file;

/* Takes `fd`, which is -1 if the file could not be opened. For the kernel it is /proc/kallsyms. */
struct sea_code_file *sea_code_file_open(struct sea_symbols *symbols, int fd, const char *module, bool is_kernel);
/* Accepts NULL. */
void sea_code_file_close(struct sea_code_file *file);
/* Borrowed, or -1. */
int sea_code_file_fd(const struct sea_code_file *file);

/* Returns whether the address at that offset in the file has its names. If not, the helper is asked at the next
 * sea_symbols_resolve(). */
bool sea_code_address_ask(struct sea_code_file *file, uint64_t offset);
/* Appends its symbols to an stb_ds array, from the innermost. Before it is named, that is one symbol, which is called
 * MODULE+OFFSET until the helper knows better. */
void sea_code_address_append(struct sea_code_file *file, uint64_t offset, uint32_t **symbols);
/* Forgets the addresses that have not been used since the last call, and releases their symbols. Accepts NULL. */
void sea_code_file_sweep(struct sea_code_file *file);

/* As sea_writer_symbol(). */
uint32_t sea_symbols_intern(struct sea_symbols *symbols, const struct sea_symbol *symbol);

/* For the end of a session: calls back once no address waits for its name, perhaps before it returns. */
void sea_symbols_when_idle(struct sea_symbols *symbols, void (*done)(void *context), void *context);
/* Blocks the loop until no address waits, or until `deadline_ts`. Returns whether none does. */
bool sea_symbols_wait(struct sea_symbols *symbols, int64_t deadline_ts);
