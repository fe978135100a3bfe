/* slices.h: the daemon's hot loops. They turn short records into a track's columns, with no call per event. */
#pragma once

#include "daemon/producers/ring/clock.h"
#include "proto/record.h"
#include "storage/write/track.h"

/* What a short record's name stands for, laid out like the record's lower half: a label of the session in place of the
 * name, then the domain that it goes with, then both bits of the tag. 0 means the slow path. */
typedef uint32_t sea_task_name;

enum { SEA_TASK_NAME_SHIFT = 12, SEA_TASK_NAME_CHECK = (1 << SEA_TASK_NAME_SHIFT) - 1 };

static inline sea_task_name sea_task_name_for(uint32_t domain, uint32_t label)
{
    bool fits = domain < SEA_SHORT_DOMAINS && label <= UINT32_MAX >> SEA_TASK_NAME_SHIFT;
    return fits ? (uint32_t)sea_short_label(domain, label) | SEA_TAG_MASK : 0;
}

/* A marker or a counter among short records, which split.h makes: both bits of the tag, and its op above them. So the
 * lower bit of any tag says that the event takes an id, and the lower less the upper is its change of depth. */
enum { SEA_TAG_OTHER = SEA_TAG_MASK, SEA_OTHER_OP_SHIFT = 2, SEA_MAX_OTHER_LABEL = UINT32_MAX >> (2 + SEA_OP_BITS) };

static inline uint64_t sea_other_record(uint32_t op, uint32_t label, uint64_t delta)
{
    return delta << SEA_DELTA_SHIFT | (label << SEA_OP_BITS | op) << SEA_OTHER_OP_SHIFT | SEA_TAG_OTHER;
}

/* One record, to place the cursor in time, and a whole number of eights. */
enum { SEA_LONGEST_RUN = 1 + 512 };

struct sea_run {
    const uint64_t *at;
    const uint64_t *upcoming; /* to prefetch, a word for each record */
    struct sea_track_cursor cursor;
    struct sea_segment segment;
    uint64_t elapsed; /* from the segment's first tick to the record before `at` */
    const sea_task_name *names;
    uint32_t name_count; /* at least 1 */
};

/* Writes records up to `end`, or up to the first that needs the slow path. */
void sea_run_write(struct sea_run *run, const uint64_t *end);

/* As sea_run_write(), but eight records at a time, and only while they are less than a million ticks apart. The cursor
 * must have written the record before. On a processor without AVX2 it writes none. */
void sea_run_write_eights(struct sea_run *run, const uint64_t *end);
