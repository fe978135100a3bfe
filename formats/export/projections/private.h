/* private.h: what the two parts of the export for Charm++ Projections share. */
#pragma once

#include "analysis/waits/messages.h"
#include "formats/export/job.h"

enum list { ENTRIES, EVENTS, STATS, LIST_COUNT };

struct processor {
    int64_t rank;
    uint32_t upid, track;
};

struct projections {
    const struct sea_export *job;
    struct sea_sends sends;
    struct processor *processors;
    struct sea_map by_track, by_rank; /* uint32_t: a processor */
    struct sea_map lists[LIST_COUNT]; /* uint32_t: a name's number, from 1 on */
    int64_t origin, end_ts;

    /* Of the log that is being written. */
    FILE *log;
    uint32_t processor, lines;
    int64_t last_us;
    struct open_slice *open;
    bool is_processing;
};

/* Text in a line of ASCII, without the quotes that would end a name. The caller frees it. */
static inline char *plain(char *text)
{
    for (char *at = text; *at; at++)
        *at = (char)(*at == '"' ? '\'' : *at >= ' ' && *at <= '~' ? *at : '?');
    return text;
}

static inline bool is_named(const struct projections *out, uint32_t label, const char *name)
{
    return strcmp(sea_or_empty(sea_reader_label(out->job->reader, label)->name), name) == 0;
}

/* Writes the lines of the current processor. */
int sea_projections_log(struct projections *out, struct sea_error *error);
