/* hash.h: ids that several threads or processes must each arrive at. */
#pragma once

#include <stdint.h>

/* Positive as an int64_t, and never 0. */
static inline uint64_t sea_hash_pair(uint64_t first, uint64_t second)
{
    uint64_t mixed = (first ^ first >> 31) * UINT64_C(0x9e3779b97f4a7c15) + second;
    mixed = (mixed ^ mixed >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return (mixed ^ mixed >> 32) >> 2 | UINT64_C(1) << 62;
}
