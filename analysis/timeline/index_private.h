/* index_private.h: blocks, the unit in which a session is summarised. */
#pragma once

#include "analysis/timeline/index.h"
#include "base/memory.h"
#include "base/units.h"

/* The first level is made for one picture. The others serve any, and are ever coarser. */
enum { SEA_FINE_LEVEL, SEA_BASE_LEVEL, SEA_LEVEL_COUNT = 4, SEA_LABEL_FILTER_WORDS = 8 };

struct sea_level {
    uint8_t *bytes; /* NULL if it was never made, or was dropped */
    uint32_t size;
    int shift;
};

/* A large chunk, or a run of small ones of one track. */
struct sea_block {
    int64_t first_id, end_id;
    int64_t ts, end_ts;
    int64_t reach_ts; /* the end of the last slice that began here */
    uint32_t chunks, open_slices;
    unsigned types;
    bool may_draw_elsewhere, has_grown;

    /* Until it has been read: the slices that were open as its chunks closed, which have rows of their own. */
    struct sea_level preview;

    /* These outlast the levels. */
    bool is_known, is_damaged;
    uint64_t labels[SEA_LABEL_FILTER_WORDS]; /* a bit for each label, by its low bits */
    struct sea_window flow_origins;

    struct sea_level levels[SEA_LEVEL_COUNT];
    uint32_t *other_tracks; /* the tracks, sorted, that it draws on beside its own; they go with the last level */
    uint64_t used_at;
};

/* The blocks that one track stores, in the order of their ids. */
struct sea_block_list {
    struct sea_block *blocks;
    int64_t end_ts;
};

struct sea_timeline_cache {
    char *folder, *path;
    uint64_t budget_bytes;
    int64_t *unsaved; /* an stb_ds array with an id from each block that is still to be written */
    FILE *file;
};

struct sea_timeline_index {
    struct sea_reader *reader;
    struct sea_map lists; /* by track */
    int64_t start_ts /* which a ring moves */, last_chunk, last_late_annotation;
    struct sea_window extent;
    bool is_recording, has_cpu[SEA_MAX_CPUS];

    int64_t *unprepared; /* an stb_ds array with an id from each block that had no summary at the last update */
    size_t block_count, bytes, budget_bytes;
    uint64_t pictures; /* the clock of `used_at` */
    struct sea_error damage;
    unsigned types;
    struct sea_map functions_by_symbol, functions_by_name; /* see flame_chart.c */
    struct sea_map kernel_tracks;                          /* by utid, as far as `last_track` */
    int64_t last_track;
    struct sea_timeline_cache cache;

    /* See sea_timeline_filter(). */
    const struct sea_timeline_index *whole;
    struct sea_names names;
    uint64_t label_filter[SEA_LABEL_FILTER_WORDS];
};

#define SEA_EACH_BLOCK(block, timeline) \
    for (struct sea_block_list *list = sea_map_first(&(timeline)->lists); list; list = sea_map_next(list)) \
        SEA_EACH(block, list->blocks)

/* With a copy of the bytes. */
struct sea_level sea_level_of(const struct sea_packed_marks *marks, int shift);

/* The block that holds the event, or NULL. */
struct sea_block *sea_block_of(const struct sea_timeline_index *timeline, int64_t id);

/* Calls `visit` for each of its chunks. A damaged one is noted in the block and the index. */
void sea_block_read(struct sea_timeline_index *timeline, struct sea_block *block,
                    void (*visit)(void *context, const struct sea_batch *batch), void *context);
/* Makes its levels, one of them at `shift` or finer. */
void sea_block_summarise(struct sea_timeline_index *timeline, struct sea_block *block, int shift);
/* Summarises a block that no picture needs yet, and keeps only the levels that there is room to spare for. */
void sea_block_prepare(struct sea_timeline_index *timeline, struct sea_block *block);
/* Copies levels from the cache, as far as there is room. */
void sea_block_restore(struct sea_timeline_index *timeline, struct sea_block *block, const struct sea_level *levels);
void sea_block_drop_levels(struct sea_timeline_index *timeline, struct sea_block *block);
/* For a block whose events have changed. */
void sea_block_forget(struct sea_timeline_index *timeline, struct sea_block *block);

/* Drops levels that the latest picture did not use, if the budget calls for it. False if that was not enough. */
bool sea_timeline_make_room(struct sea_timeline_index *timeline);

/* The frames of a sample reach back from it by at most this. */
enum { SEA_LONGEST_SAMPLE_NS = SEA_NS_PER_SECOND };

/* Turns one track's samples into marks. */
struct sea_flame_chart {
    struct sea_timeline_index *timeline;
    struct sea_reducer *reducer;
    const struct sea_block *block;
    /* Zero at first. */
    struct sea_mark *open;        /* an stb_ds array, by depth */
    struct sea_window *cpu_waits; /* an stb_ds array of when the thread was runnable, once a gap has called for it */
    bool has_cpu_waits;
    uint32_t *symbols, stack;
    int64_t end_ts, cpu_ns; /* of the last sample, and of the last on a CPU */
};
void sea_flame_chart_add(struct sea_flame_chart *chart, const struct sea_batch *batch);
void sea_flame_chart_finish(struct sea_flame_chart *chart);

void sea_timeline_list_unprepared(struct sea_timeline_index *timeline);
/* Writes some more of the cache's file, if one is due. */
void sea_timeline_save(struct sea_timeline_index *timeline, int64_t deadline);
void sea_timeline_stop_saving(struct sea_timeline_cache *cache);

static inline bool sea_block_may_have_label(const struct sea_block *block, const uint64_t *filter)
{
    for (size_t i = 0; i < SEA_LABEL_FILTER_WORDS; i++)
        if (block->labels[i] & filter[i])
            return true;
    return false;
}

static inline bool sea_block_has_summary(const struct sea_block *block)
{
    return block->levels[SEA_LEVEL_COUNT - 1].bytes != NULL;
}

static inline void sea_level_unpack(const struct sea_level *level, sea_mark_sink *sink, void *context)
{
    sea_marks_unpack((struct sea_bytes){ level->bytes, level->size }, sink, context);
}

static inline void sea_label_filter_add(uint64_t *filter, uint32_t label)
{
    filter[label / 64 % SEA_LABEL_FILTER_WORDS] |= UINT64_C(1) << label % 64;
}
