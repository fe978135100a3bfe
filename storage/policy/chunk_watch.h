/* chunk_watch.h: triggers and statistics. They read a chunk's columns as it closes or is saved, so that the loop which
 * fills the columns knows of neither. */
#pragma once

#include "base/map.h"
#include "storage/policy/call_paths.h"
#include "storage/policy/trigger.h"
#include "storage/write/track.h"

struct sea_watcher {
    const struct sea_trigger *triggers;
    size_t trigger_count;
    void (*on_hit)(void *context, const struct sea_hit *hit);
    void *context;
    struct sea_paths *paths;            /* NULL unless the session aggregates */
    struct sea_class_page *labels;      /* each one's place in `classes`, from 1 */
    struct sea_label_triggers *classes; /* an stb_ds array */
    struct sea_map unnamed, symbols;    /* by id: the labels that wait for their names, and their symbols */
    struct sea_map *sends; /* when each request was sent, by its slice; NULL unless a trigger names requests */
};

void sea_watch_label(struct sea_watcher *watcher, uint32_t id, const char *name, const char *kind, uint32_t symbol);
/* Gives its last name to the `symbol` of such labels, whose first slices may have ended by now. */
void sea_watch_symbol(struct sea_watcher *watcher, uint32_t symbol, const char *name);
/* A slice that processes a message is timed from the start of the flow that reaches it. */
void sea_watch_flow(const struct sea_watcher *watcher, int64_t id, int64_t from_ts);
/* `root` is that of the process's call paths, or NULL unless the session aggregates. */
void sea_watch_chunk(const struct sea_watcher *watcher, struct sea_call_path *root, struct sea_track *track);
void sea_watch_span(const struct sea_watcher *watcher, struct sea_call_path *root, const struct sea_span *span,
                    int64_t end_ts, unsigned incomplete);
/* Fires for slices that are long overdue. The track's chunk must be closed or saved. */
void sea_watch_for_hangs(const struct sea_watcher *watcher, struct sea_track *track, int64_t ts);
void sea_watch_close(struct sea_track *track);
void sea_watcher_release(struct sea_watcher *watcher);
