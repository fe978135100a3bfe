/* ftrace.h: the text of Linux's tracer, as its `trace` file, systrace and `trace-cmd report` give it. */
#pragma once

#include "formats/import/buffer.h"

/* For text within another format. `base_ns` is added to its times. `systems` has, by the name of an event, that of
 * its system, which the text leaves out. */
int sea_ftrace_read_text(struct sea_import_buffer *buffer, const char *bytes, size_t size, int64_t base_ns,
                         struct sea_map systems, struct sea_error *error);

/* The rest is what ftrace.c hands to event.c, which may cut up the texts. */
struct sea_ftrace_line {
    int64_t ts;
    int32_t tid, tgid; /* 0 for an idle CPU, and for a tgid that is not given */
    uint16_t cpu;
    bool is_in_interrupt;
    char *comm, *event, *body;
};

struct sea_ftrace_import {
    struct sea_import_buffer *buffer;
    struct sea_map threads; /* their slice stacks, by tid */
    struct sea_map systems;
    bool has_waking, is_embedded;
};

void sea_ftrace_take_line(struct sea_ftrace_import *import, struct sea_ftrace_line *line);
/* Seconds with a point, as nanoseconds. Returns what follows, or NULL. */
char *sea_ftrace_parse_time(char *text, int64_t *ns);
