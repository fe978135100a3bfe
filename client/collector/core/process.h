/* process.h: the lock, the memory and the fork detection that the collector's slow paths share. */
#pragma once

#include "client/collector/core/os.h"

struct sea_tls_words {
    struct sea_thread *ready; /* see sea_claim_briefly() */
    struct sea_thread *owned;
    bool holds_lock;
    uint16_t spans_begun;
};
SEA_DECLARE_TLS;

/* Marks a function in which a front end registers its hooks. It runs before the core is set up, and may not lock. */
#define SEA_REGISTERS_HOOKS __attribute__((constructor(101)))

/* Whoever takes the lock and finds the shared state out of date calls one of these. */
struct sea_process_hooks {
    void (*after_fork)(void);
    void (*after_holder_was_killed)(void);
};
void sea_process_set_up(const struct sea_process_hooks *given);

/* Guards every structure that threads share. No signal handler runs on a thread that holds it, but a child process
 * finds it free and Windows may kill its holder, so each update must leave things whole at every step. Not recursive.
 */
void sea_lock(struct sea_critical_section *section);
void sea_unlock(const struct sea_critical_section *section);

/* Whole pages, which read as zeros in a child process. Static, as every event looks here. */
extern struct sea_unforked {
    _Alignas(SEA_LARGEST_PAGE_BYTES) _Atomic uint32_t epoch;
    _Alignas(128) _Atomic uint32_t lock;
} sea_unforked SEA_INTERNAL;

/* Changes whenever threads must look at the process again, and reads 0 in a child that has not noticed its birth. */
static inline uint32_t sea_process_epoch(void)
{
    return atomic_load_explicit(&sea_unforked.epoch, memory_order_relaxed);
}

/* Has every thread look at the process again. Needs the lock, as do the functions below. */
void sea_process_announce_change(void);
/* Counts the forks that led to this process. */
uint32_t sea_process_incarnation(void);
/* Zeroed, aligned to a cache line if it is that large, and never freed. NULL if memory has run out. */
void *sea_allocate(size_t bytes);
