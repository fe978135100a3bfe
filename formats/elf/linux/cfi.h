/* cfi.h: an ELF file's call frame information, as a cache of rules that libdw fills. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

enum sea_rule_kind {
    SEA_RULE_NONE,      /* the file says nothing of this address */
    SEA_RULE_OFFSETS,   /* the CFA is a register plus an offset, and registers are saved at offsets from the CFA */
    SEA_RULE_GENERAL,   /* DWARF expressions, as in a signal frame or the PLT */
    SEA_RULE_OUTERMOST, /* a thread's first function */
    SEA_RULE_SIGRETURN, /* AArch64's signal trampoline, which has no call frame information */
};

enum { SEA_MAX_SAVED_REGISTERS = 12 };

/* How to find the caller's registers at one address. Registers have their DWARF numbers. */
struct sea_rule {
    uint8_t kind, cfa_register, return_register, saved_count;
    int32_t cfa_offset;
    union {
        struct {
            uint8_t saved[SEA_MAX_SAVED_REGISTERS];
            int16_t saved_at[SEA_MAX_SAVED_REGISTERS];
        };
        Dwarf_Frame *frame; /* SEA_RULE_GENERAL */
    };
};

struct sea_cfi;

/* Takes `fd`. NULL unless it is an ELF file. */
struct sea_cfi *sea_cfi_open(int fd);
void sea_cfi_close(struct sea_cfi *cfi); /* accepts NULL */

/* The rule at an offset in the file. It is valid until the next call. */
const struct sea_rule *sea_cfi_rule(struct sea_cfi *cfi, uint64_t offset);
