/* mirror.h: the hook through which records are repeated to the system's own tracers.
 * A mirrored thread has no fast limit, so that all its records take the slow path and the fast ones need no test. */
#pragma once

#include "client/collector/core/thread_state.h"

struct sea_mirror {
    /* Runs on the record's thread, between enter and leave. `depth` is that of the thread's shadow stack, before the
     * record changes it. Must leave errno as it is. */
    void (*write)(const struct sea_record *record, uint32_t depth);
    /* The groups that it takes whatever the sessions want, and with no daemon too. With none, it takes what the
     * sessions want, while one of them asks for SEA_GROUPS_MIRRORED. */
    uint32_t groups;
    bool (*is_on)(void); /* if those groups come and go. It is asked on slow paths only, and must be quick. */
    const struct sea_mirror *next;
};

/* Only from a constructor. */
void sea_mirror_register(struct sea_mirror *mirror);
uint32_t sea_always_mirrored_groups(void);

/* For a slow path: if a mirror has come or gone, the thread's next call finds its state out of date. */
static inline void sea_mirror_notice_change(struct sea_thread *thread)
{
    if (thread->always_mirrored != sea_always_mirrored_groups())
        thread->gate_seen = UINT64_MAX;
}

/* Hands the record to the mirrors that take it. False if it was made for them alone, and no session wants it. */
bool sea_mirror_record(const struct sea_thread *thread, const struct sea_record *record);

/* Ends the tasks beyond that depth for the mirrors alone, as their readers pair an end with the innermost begin. */
void sea_mirror_unwind(const struct sea_thread *thread, uint32_t depth);
