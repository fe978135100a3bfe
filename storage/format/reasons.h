/* reasons.h: the values of `stop_reason` and `loss.reason`, and other words, that both the daemon and the readers act
 * on. */
#pragma once

#include <stdbool.h>
#include <string.h>

#define SEA_STOPPED_AT_DURATION "it reached --duration"
#define SEA_STOPPED_AT_MAX_SIZE "it reached --max-size"
#define SEA_STOPPED_BY_FULL_DISK "the disk is full"
#define SEA_STOPPED_BY_QUOTA "its owner's disk quota is used up"
#define SEA_STOPPED_BY_IDS "it has all the threads, counters or events that a session can hold"
#define SEA_STOPPED_BY_LOGGER "another program stopped its ETW logger"
#define SEA_STOPPED_BY_DEATH "the daemon ended without stopping it"
#define SEA_STOPPED_WITHOUT_LOG "its log is missing; copy the -wal file along with it"

/* A recorded process outlived the command of `seactl record`. */
#define SEA_LOSS_STILL_RUNNING "still_running"
/* These two lose no event. The row spans the time in which the clocks parted, or the kernel changed its source. */
#define SEA_LOSS_CLOCK_GAP "clock_gap"
#define SEA_LOSS_CLOCK_CHANGE "clock_change"
/* The time that a gap leaves out is in `meta`, under this and its row's ts. The second is SQL for such a row. */
#define SEA_SKIPPED_KEY "skipped_ns_at_"
#define SEA_SKIPPED_NS \
    "(SELECT value FROM meta WHERE reason = '" SEA_LOSS_CLOCK_GAP "' AND key = '" SEA_SKIPPED_KEY "' || ts)"
#define SEA_SAMPLES_LOST "samples_lost"
#define SEA_BLOCKED_STACKS_LOST "blocked_stacks_lost"

/* What the exports call a row of `loss` or `stall`, and by which the imports know it again. */
#define SEA_STALL_NAME "waited for the daemon"
#define SEA_LOSS_NAME "lost events"
#define SEA_CLOCK_GAP_NAME "clock gap"

static inline const char *sea_gap_name(bool is_loss, const char *reason)
{
    bool is_of_clock =
        reason && (strcmp(reason, SEA_LOSS_CLOCK_GAP) == 0 || strcmp(reason, SEA_LOSS_CLOCK_CHANGE) == 0);
    return !is_loss ? SEA_STALL_NAME : is_of_clock ? SEA_CLOCK_GAP_NAME : SEA_LOSS_NAME;
}

static inline bool sea_names_loss(const char *name)
{
    return strcmp(name, SEA_LOSS_NAME) == 0 || strcmp(name, SEA_CLOCK_GAP_NAME) == 0;
}

/* The kind of flow that goes with an explicit parent. A session without this label has no such parent. */
#define SEA_PARENT_FLOW "parent_of"
