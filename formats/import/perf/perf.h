/* perf.h: what perf.data and the text of `perf script` have in common. */
#pragma once

#include "formats/import/ftrace/ftrace.h"

struct sea_perf_import {
    struct sea_ftrace_import kernel;
    char *sampled_event; /* whose records become samples: the first that is no tracepoint, unless it is set before */
    bool has_samples;
};

/* Whether an event's periods are nanoseconds. */
static inline bool sea_perf_is_clock(const char *event)
{
    return sea_starts_with(event, "cpu-clock") || sea_starts_with(event, "task-clock");
}

/* A record of a counter that `line->event` names. `period` is 0 if it is not known. */
void sea_perf_take_count(struct sea_perf_import *import, const struct sea_ftrace_line *line, uint64_t period,
                         uint32_t stack);
void sea_perf_close(struct sea_perf_import *import);

/* In linux/ and windows/. */
int sea_read_perf_data(struct sea_import_buffer *buffer, struct sea_input *input, struct sea_error *error);
