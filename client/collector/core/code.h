/* code.h: numbers for code addresses and call stacks. The daemon turns them into names, outside this process. */
#pragma once

#include "client/collector/core/link.h"

#define SEA_CALLER __builtin_return_address(0)

/* A code definition for the address, or 0. Takes no lock for an address that it has seen. */
uint32_t sea_code_id(uintptr_t address);
/* A stack definition for the caller's stack, from the frame that `return_address` is in and outwards; or 0. */
uint32_t sea_code_stack(const void *return_address);
/* The module definition for the file now mapped as code at the address, or 0. Always looks afresh. */
uint32_t sea_code_module_at(uintptr_t address);

/* The rest needs the process lock. */

/* Libraries may have come or gone, so addresses may mean something else now. */
void sea_code_modules_changed(void);
/* Generated code in this range has come or gone. */
void sea_code_range_changed(uintptr_t start, uintptr_t end);
/* Sends the daemon a descriptor for each module that it lacks. */
void sea_code_hand_over(struct sea_link *link);
