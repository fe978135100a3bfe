/* sink.h: what a session gives each of its sources to write into. */
#pragma once

#include "base/map.h"
#include "daemon/session/filter.h"
#include "daemon/session/old_ids.h"
#include "daemon/symbols/symbols.h"
#include "storage/write/thread_registry.h"

struct sea_sink {
    struct sea_writer *writer;
    struct sea_symbols *symbols;
    struct sea_thread_registry threads;
    struct sea_filter filter;
    int64_t start_ts;
    struct sea_waiting_messages { /* for their other end */
        struct sea_map recent;
        struct sea_old_ids old;
        uint32_t first_upid; /* to have had one */
        bool has_two_processes;
    } messages;
    uint64_t stored, dropped; /* as of the last commit */

    /* Set by the source that samples. */
    const char *timer_setting; /* for the session's caller */
    void (*on_jit_method)(void *jit_context, int32_t pid, const struct sea_jit_method *method);
    void *jit_context;
};
