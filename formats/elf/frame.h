/* frame.h: one frame of a sampled stack, before it has a name. */
#pragma once

#include <stdint.h>

/* What a frame's address lies in. Files are numbered from SEA_FIRST_FILE by whoever keeps the address spaces. */
enum {
    SEA_IN_NOTHING,   /* no code is known to be mapped there */
    SEA_IN_ANONYMOUS, /* generated code */
    SEA_IN_KERNEL,
    SEA_IN_PYTHON, /* the address is the number of a function, or 0 for frames that were not seen */
    SEA_IN_GAP,    /* stands for any number of frames, beyond which the callers are inferred */
    SEA_FIRST_FILE,
};

struct sea_code_frame {
    uint64_t address; /* in a file, the offset. A caller's is inside its call, and not the return address. */
    uint32_t file;
    uint32_t stack_offset; /* of the frame's stack pointer, from the innermost frame's */
};
