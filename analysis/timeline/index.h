/* index.h: a session at any resolution, in bounded memory and bounded time.
 *
 * The chunk index says at once where the events are. Summaries of them are made in memory, first those that a picture
 * needs and then the rest, so recording does no work for them and the file holds none. A function that takes a
 * deadline (of sea_now_ns()) always makes some progress, and returns soon after it. One thread at a time. */
#pragma once

#include "analysis/timeline/mark.h"
#include "storage/read/reader.h"

struct sea_timeline_index;

/* Summaries beyond `budget_bytes` are dropped, and made again when they are needed. */
struct sea_timeline_index *sea_timeline_new(size_t budget_bytes);
void sea_timeline_free(struct sea_timeline_index *timeline); /* accepts NULL */

/* Takes in what the session has gained and lost. The functions below use `reader` until the next call of this one. */
int sea_timeline_update(struct sea_timeline_index *timeline, struct sea_reader *reader, struct sea_error *error);

/* What has a name that is looked for: sorted stb_ds arrays of the labels of slices and instants, and of the symbols of
 * sampled functions. */
struct sea_names {
    uint32_t *labels, *symbols;
};

/* From now on it draws only what has one of the names, which it borrows. `whole`, an index of the same session, tells
 * it where there are none. If the names `are_same` but for those that the session has gained, the summaries stay. */
void sea_timeline_filter(struct sea_timeline_index *timeline, const struct sea_timeline_index *whole,
                         struct sea_names names, bool are_same);

/* After an update, for a session that no longer changes. Takes the summaries from a file in `folder`, or else lets
 * sea_timeline_prepare() write one. The files that were used longest ago are removed to keep to the budget. */
void sea_timeline_use_cache(struct sea_timeline_index *timeline, const char *folder, uint64_t budget_bytes);

/* From the first event to the last, or to the session's end while a slice is open. Without events, from > to. */
struct sea_window sea_timeline_extent(const struct sea_timeline_index *timeline);
/* The end of the last event that the track stores. False if it stores none. */
bool sea_timeline_track_end(const struct sea_timeline_index *timeline, uint32_t track, int64_t *end_ts);
/* The SEA_TYPE_BIT() of each type of event that the session has had. */
unsigned sea_timeline_types(const struct sea_timeline_index *timeline);
/* As far as the summaries go. */
bool sea_timeline_has_cpu(const struct sea_timeline_index *timeline, uint32_t cpu);
/* Why a part of the session could not be read, or NULL. */
const char *sea_timeline_damage(const struct sea_timeline_index *timeline);

/* Makes summaries that nothing has asked for yet. Returns the share that exists, and 1 once no more will be made. */
double sea_timeline_prepare(struct sea_timeline_index *timeline, int64_t deadline);

enum { SEA_MAX_CELLS = 8192 };

struct sea_picture {
    struct sea_window window; /* at most SEA_MAX_CELLS cells */
    int shift;
    const uint32_t *tracks; /* an stb_ds array */
    sea_mark_sink *sink;
    void *context;
};
/* Gives the marks in the window, and each counter's last before it. Returns false if some are coarser than asked for
 * or SEA_SHAPE_UNREAD: another call does better. */
bool sea_timeline_draw(struct sea_timeline_index *timeline, const struct sea_picture *picture, int64_t deadline);

/* Adds the number of events in each of `count` equal parts of the window. Reads no chunk. */
void sea_timeline_density(const struct sea_timeline_index *timeline, struct sea_window window, double *events,
                          size_t count);

/* Events are ordered by time and then by id. */
struct sea_timeline_position {
    int64_t ts, id;
};

/* Looks for the nearest slice, instant or first sample in a function beyond a place, or else for the flows that leave
 * an event. Without that event, it looks for the flows that have one of the labels and overlap the window. */
struct sea_timeline_search {
    struct sea_timeline_position from;
    bool is_backward;
    struct sea_names names;    /* it owns these and the tracks */
    uint32_t *tracks;          /* a sorted stb_ds array; none means all */
    int64_t shortest, longest; /* with `is_timed`, of a slice whose ends are both known */
    bool is_timed;
    struct sea_window window; /* for flows, where they may leave from */
    bool wants_flows;

    struct sea_timeline_position found; /* its id is 0 if there is none */
    struct sea_annotation *flows;       /* an stb_ds array of at most SEA_MAX_FLOWS */
    bool has_more_flows;
    struct sea_candidate *candidates;
    size_t followed;
    bool has_begun;
};
enum { SEA_MAX_FLOWS = 1000 };
/* Returns the share that is done; at 1, the search has its result. */
double sea_timeline_search_step(struct sea_timeline_index *timeline, struct sea_timeline_search *search,
                                int64_t deadline);
void sea_timeline_search_release(struct sea_timeline_search *search);
