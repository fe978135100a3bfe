/* reasons.h: the values of `stop_reason` and `loss.reason` that both the daemon and the readers act on. */
#pragma once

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
#define SEA_SAMPLES_LOST "samples_lost"
#define SEA_BLOCKED_STACKS_LOST "blocked_stacks_lost"
