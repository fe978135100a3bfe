/* compact.h: turns batches of compact context switches into plain CSwitch records. A batch is logged long after its
 * first switch, so this comes before events are put in order.
 *
 * Microsoft does not document them, so they are read as Geoff Chappell describes PERFINFO_CCSWAP_BUFFER. Their encoding
 * of a thread's state depends on the kernel's number of wait reasons, which is known for the desktop releases from
 * Vista to build 26100. Any other build is taken for the release before it. If it has more reasons, a thread that ended
 * or was preempted may show as sleeping. */
#pragma once

#include "formats/etw/event.h"

enum { SEA_ETW_CSWITCH_RECORD_BYTES = 32 };

/* One CPU's. A compact switch names only the thread that leaves, so each waits for the next. Empty when zeroed. */
struct sea_etw_compact {
    bool is_waiting;
    int64_t ticks;
    uint32_t tid;
    uint8_t priority, state, wait_reason;
};

struct sea_etw_expansion {
    uint32_t windows_build;
    /* The record is for sea_etw_read_record(). */
    void (*put)(void *context, int64_t ticks, struct sea_bytes record);
    void *context;
};

/* False if the batch is damaged; the switches before the damage are given. */
bool sea_etw_expand(struct sea_etw_compact *cpu, struct sea_bytes batch, const struct sea_etw_expansion *to);
/* No batch follows on from the last. Its last switch is given as one to an idle CPU. */
void sea_etw_end_expansion(struct sea_etw_compact *cpu, const struct sea_etw_expansion *to);
