/* selection.h: which of a session's events an analysis is about. */
#pragma once

#include "storage/read/ranks.h"

/* Each list is an stb_ds array, borrowed. An empty one takes everything; otherwise any entry may match. A pattern
 * matches its own text, and as a glob. */
struct sea_selection {
    struct sea_window window; /* SEA_ALL_TIME for all */
    char **names, **domains;
    char **kinds;                /* when empty: all but the lifetimes of objects, modules and pauses */
    char **processes, **threads; /* a pattern for the name, the pid or tid, or "rank N" */
    char **args;             /* KEY=PATTERN, on a slice or one around it; all must match; at most SEA_MAX_ARG_KEYS */
    uint32_t *tracks;        /* where slices are drawn */
    uint32_t utid;           /* unless it is 0 */
    bool skips_other_labels; /* lets a scan leave out the chunks that have no selected name, domain and kind */
    bool allows_bare;        /* see sea_scan_allow_bare() */
    bool (*progress)(double done); /* may be NULL; returning false ends the work with an error */
};

/* The kinds of slice that a thread begins and ends as work of its own: ITT's tasks and the regions of seatrace.h. */
#define SEA_TASK_KINDS(X) X("task") X("phase") X("loop") X("message") X("pack") X("unpack") X("idle")

enum { SEA_MAX_ARG_KEYS = 8 };

bool sea_pattern_matches(const char *pattern, const char *text);
bool sea_patterns_match(char *const *patterns, const char *text);
bool sea_selects_label(const struct sea_selection *selection, const struct sea_label_info *label);
bool sea_is_waiting(const struct sea_label_info *label);
bool sea_selects_track(const struct sea_selection *selection, uint32_t track);
/* By the process and thread of the track that stores an event. */
bool sea_selects_owner(const struct sea_selection *selection, struct sea_reader *reader, uint32_t upid, uint32_t utid);

/* Calls `visit` for each batch that may hold selected events of these types. `visit` returns 0 or -1. */
int sea_selection_scan(struct sea_reader *reader, const struct sea_selection *selection, unsigned types,
                       int (*visit)(void *context, const struct sea_batch *batch, struct sea_error *error),
                       void *context, struct sea_error *error);

/* The caller frees the name, which may be NULL. */
char *sea_process_name(struct sea_reader *reader, uint32_t upid);
char *sea_thread_name(struct sea_reader *reader, uint32_t utid);
/* Likewise a label's function, with its file and line. */
char *sea_place_of(struct sea_reader *reader, uint32_t label);

/* The part of a slice that lies in the window. */
static inline int64_t sea_time_within(struct sea_window window, int64_t ts, int64_t dur)
{
    int64_t from = ts > window.from ? ts : window.from, to = ts + dur < window.to ? ts + dur : window.to;
    return to > from ? to - from : 0;
}
