/* stacks.h: the call stacks of samples. They take 8 bytes of the reader's memory for each node of their tree. */
#pragma once

#include "storage/read/reader.h"

/* Adds the stacks that were written since the last call. The functions below do that too, but cannot tell of damage.
 * A scan for samples begins with it. */
int sea_reader_load_stacks(struct sea_reader *reader, struct sea_error *error);

/* The innermost frame of a sample's stack, and the stack of its caller. An unknown id gives zeros. */
struct sea_stack_node sea_reader_stack(struct sea_reader *reader, uint32_t id);

/* Fills an stb_ds array with the stack's symbols, innermost first. A stack without frames gives the symbol 0. */
void sea_reader_frames(struct sea_reader *reader, uint32_t stack, uint32_t **symbols);

/* Lasts as long as the reader. Only the name is never null: an unknown id has one that says so. */
struct sea_symbol_info {
    char *name, *file, *module;
    uint32_t line;
};
const struct sea_symbol_info *sea_reader_symbol(struct sea_reader *reader, uint32_t id);
