/* protocol.h: the messages of seatrace-symbolize. It gets one request at a time, with the file's descriptor, and gives
 * one answer for each address, in order. */
#pragma once

#include <stdint.h>

enum { SEA_ADDRESSES_PER_REQUEST = 1024, SEA_MAX_NAME_BYTES = 8192 };

enum sea_symbol_request_type { SEA_NAME_WITH_DWARF, SEA_NAME_WITHOUT_DWARF, SEA_NAME_IN_KERNEL };

struct sea_symbol_request {
    uint64_t file;                                 /* a number under which the helper may keep the file open */
    uint64_t addresses[SEA_ADDRESSES_PER_REQUEST]; /* as many as the message has room for */
};

enum sea_symbol_answer_type {
    SEA_ANSWER_DESCRIBED,
    SEA_ANSWER_UNREADABLE,      /* it is no ELF file, or the kernel hides its symbols */
    SEA_ANSWER_NO_DEBUG_SERVER, /* described, but without a debug file that debuginfod was too slow to give */
};

/* An answer is the function's offset in 8 bytes, and then for each function, from the innermost: the line in 4 bytes,
 * the name and the source file. Each text ends in a zero byte, and is empty if it is not known. */
