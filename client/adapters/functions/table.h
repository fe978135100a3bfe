/* table.h: the program's functions by address. Finding one takes no lock, and adding one never calls malloc(). */
#pragma once

#include "client/adapters/common/calls.h"

enum { SEA_FUNCTION_BUCKETS = 1 << 18 };

struct sea_function {
    struct sea_callee callee;
    const void *address;
    struct sea_function *next;
    _Atomic uint32_t checked_at; /* a count of unloads: after one, the address may be another function's */
};

extern struct sea_function *_Atomic sea_function_buckets[SEA_FUNCTION_BUCKETS];
extern _Atomic uint32_t sea_unloads;

/* Neighbours in the code are neighbours here, so that few pages are touched. */
static inline struct sea_function *_Atomic *sea_function_bucket(const void *address)
{
    return &sea_function_buckets[(uintptr_t)address / 16 % SEA_FUNCTION_BUCKETS];
}

/* NULL until its first call. */
static inline struct sea_function *sea_known_function(const void *address)
{
    struct sea_function *function = atomic_load_explicit(sea_function_bucket(address), memory_order_acquire);
    while (function && SEA_UNLIKELY(function->address != address))
        function = function->next;
    return function;
}

struct sea_function *sea_add_function(const void *address);

/* NULL if it cannot be traced now. */
static inline struct sea_function *sea_function_at(const void *address)
{
    struct sea_function *function = sea_known_function(address);
    bool is_current = function && atomic_load_explicit(&function->checked_at, memory_order_acquire) ==
                                      atomic_load_explicit(&sea_unloads, memory_order_relaxed);
    return SEA_LIKELY(is_current) ? function : sea_add_function(address);
}
