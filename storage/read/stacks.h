/* stacks.h: the call stacks of samples. They take 8 bytes of the reader's memory for each node of their tree. */
#pragma once

#include "storage/read/reader.h"

/* The innermost frame of a sample's stack, and the stack of its caller. An unknown id gives zeros. */
struct sea_stack_node sea_reader_stack(struct sea_reader *reader, uint32_t id);
