/* protocol.h: the messages of seatrace-unwind, which turns raw samples into frames, so that no stack memory reaches the
 * daemon. It has its input from descriptor 3 on: the socket of proto/timer.h, or a perf event with a ring for each CPU.
 * It is told how to read that by its first message. */
#pragma once

#include "formats/elf/frame.h"

#include <elf.h>
#include <linux/perf_event.h>

enum { SEA_FIRST_INPUT_FD = 3, SEA_MAX_SAMPLE_FRAMES = 1024, SEA_MAX_PYTHON_FUNCTIONS = 1 << 18 };

/* Of all events that write to the rings; SEA_SAMPLES_KERNEL adds PERF_SAMPLE_CALLCHAIN. */
#define SEA_SAMPLE_TYPE \
    (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

#ifdef __x86_64__
#define SEA_OWN_MACHINE EM_X86_64
#else
#define SEA_OWN_MACHINE EM_AARCH64
#endif

enum sea_unwinder_command {
    SEA_UNWINDER_SETUP, /* a sea_unwinder_setup */
    SEA_UNWINDER_FILE,  /* answers each SEA_SAMPLING_WANT_..., with a descriptor if there is one */
    SEA_UNWINDER_SYNC,  /* asks for all events until now, and then SEA_SAMPLING_SYNCED */
    SEA_UNWINDER_END,   /* as SEA_UNWINDER_SYNC, and also ends the stretches that threads are still blocked in */
};

enum sea_unwinder_flags {
    SEA_SAMPLES_KERNEL = 1,
    SEA_SAMPLES_ATTACHED = 2, /* to running threads, so that a child may have its parent's events and its own */
};

struct sea_unwinder_setup {
    int64_t start_ts;
    uint64_t period_ns;
    uint64_t ring_bytes; /* 0 for the timer */
    uint32_t ring_count, flags;
    uint32_t uid;               /* the only one whose processes may send a timer's samples; root's session takes all */
    uint32_t switch_ring_count; /* the last of the rings, which have only samples of switches */
};

/* Each message from the helper is a sea_sampling_event, and then what its type says here. */
enum sea_sampling_type {
    SEA_SAMPLING_SAMPLE, /* `value` is the weight; sea_code_frames follow, from the innermost */
    SEA_SAMPLING_SWITCH_IN,
    SEA_SAMPLING_SWITCH_OUT,
    SEA_SAMPLING_FORK,   /* `value` is the parent's tid */
    SEA_SAMPLING_EXEC,   /* the name follows, in 16 bytes. With the timer, it may also be a fork. */
    SEA_SAMPLING_RENAME, /* the name follows, in 16 bytes */
    SEA_SAMPLING_EXIT,
    SEA_SAMPLING_PROCESS_GONE,
    SEA_SAMPLING_LOST,      /* `value` records between `ts` and the time that follows */
    SEA_SAMPLING_THROTTLED, /* the kernel has stopped sampling until its next tick */
    SEA_SAMPLING_MISSED,    /* `value` threads have no timer */
    SEA_SAMPLING_ADD_FILE,  /* `value` is its number; a sea_sampled_file follows */
    SEA_SAMPLING_REMOVE_FILE,
    SEA_SAMPLING_WANT_FILE,
    SEA_SAMPLING_WANT_MAPS,
    SEA_SAMPLING_WANT_MEMORY,
    SEA_SAMPLING_PYTHON_FUNCTION, /* `value` is its number, from 1 on, and `tid` its line; its name and file follow */
    SEA_SAMPLING_PYTHON_UNKNOWN,  /* the process has a version whose frames cannot be read */
    SEA_SAMPLING_SYNCED,
};

enum sea_sampling_flags {
    SEA_SAMPLING_IS_CUT = 1,
    SEA_SAMPLING_IS_BLOCKED = 2,   /* the weight is time off the CPU */
    SEA_SAMPLING_IS_IN_KERNEL = 4, /* of a sample without frames, which else is shown as unsampled */
    SEA_SAMPLING_IS_PREEMPTED = 8,
    SEA_SAMPLING_HAS_INNER_TID = 16, /* the tid is from the process's own pid namespace */
};

struct sea_sampling_event {
    int64_t ts;
    int32_t pid, tid;
    uint64_t value;
    uint32_t ring, flags;
};

struct sea_sampled_file {
    uint64_t start, end, inode;
    char path[]; /* ends in a zero byte */
};
