/* heap.h: what the parts of the heap adapter share. */
#pragma once

#include "client/adapters/common/adapter.h"

struct sea_heap_thread {
    bool is_inside; /* one allocator may be built on another, and the collector's unwinder allocates */
    const void *last_allocated;
};
extern SEA_THREAD_LOCAL struct sea_heap_thread sea_heap_thread;

/* False before the collector is ready, and where a sanitizer's hooks do the reporting. */
extern bool sea_heap_reports;

/* Whether this call is the program's own. If so, sea_heap_leave() must follow. */
static inline bool sea_heap_enter(void)
{
    if (!sea_heap_reports || sea_heap_thread.is_inside)
        return false;
    return sea_heap_thread.is_inside = true;
}

/* A block is reported after it is allocated and before it is freed, so that two lives of one address never overlap. */
__attribute__((always_inline)) static inline void *sea_heap_leave(bool entered, sea_handle function, void *allocated,
                                                                  size_t bytes)
{
    if (!entered)
        return allocated;
    if (allocated) {
        sea_heap_step(SEA_BLOCK_ALLOCATED, function, allocated, bytes);
        sea_heap_thread.last_allocated = allocated;
    }
    sea_heap_thread.is_inside = false;
    return allocated;
}

void sea_heap_name_operators(void);
/* Says which of the program's allocations cannot be seen. */
void sea_heap_tell_of_missed(void);
