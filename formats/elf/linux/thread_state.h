/* thread_state.h: a thread's registers and a copy of the top of its stack, as a sample has them. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum { SEA_REGISTER_COUNT = 32 };

struct sea_thread_state {
    uint16_t machine; /* EM_X86_64, EM_386 or EM_AARCH64, whatever this machine is */
    uint64_t pc;
    uint64_t registers[SEA_REGISTER_COUNT]; /* by DWARF number */
    uint64_t stack_address;
    const uint8_t *stack;
    size_t stack_bytes;
};

static inline unsigned sea_sp_register(unsigned machine)
{
    return machine == EM_AARCH64 ? 31 : machine == EM_X86_64 ? 7 : 4;
}

static inline unsigned sea_fp_register(unsigned machine)
{
    return machine == EM_AARCH64 ? 29 : machine == EM_X86_64 ? 6 : 5;
}

/* The registers that a function keeps for its caller, as bits by DWARF number. */
static inline uint32_t sea_kept_registers(unsigned machine)
{
    return machine == EM_AARCH64 ? 0x3ff80000 : machine == EM_X86_64 ? 0xf048 : 0xe8;
}

static inline unsigned sea_word_bytes(unsigned machine)
{
    return machine == EM_386 ? 4 : 8;
}

/* False, with `*word` unchanged, outside the copy. */
static inline bool sea_read_stack(const struct sea_thread_state *state, uint64_t address, uint64_t *word)
{
    uint64_t at = address - state->stack_address;
    if (at > state->stack_bytes || state->stack_bytes - at < sea_word_bytes(state->machine))
        return false;
    uint32_t half;
    if (state->machine == EM_386)
        *word = *(uint32_t *)memcpy(&half, state->stack + at, sizeof(half));
    else
        memcpy(word, state->stack + at, sizeof(*word));
    return true;
}
