/* record.h: one record of ftrace's ring buffer, as the kernel wrote it. */
#pragma once

#include <stdint.h>

struct sea_raw_record {
    int64_t ts;
    const uint8_t *data;
    uint32_t bytes;
    uint16_t cpu;
};
