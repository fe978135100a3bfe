/* ftrace.h: what the events of Linux's tracer mean, whether they come as text, in Perfetto's protobuf or as raw
 * records. Formats that know a thread by its tid alone find it here too. */
#pragma once

#include "formats/import/buffer.h"

#define SEA_FTRACE_DOMAIN "ftrace" /* also the system of an event whose own is not given */

struct sea_ftrace_import {
    struct sea_import_buffer *buffer;
    struct sea_map threads; /* their slice stacks, by tid */
    struct sea_map systems;
    bool has_waking, has_new_states, is_embedded, is_own;
};

/* Where and when an event happened. The texts may be cut up. */
struct sea_ftrace_line {
    int64_t ts;
    int32_t tid, tgid; /* 0 for an idle CPU, and for a tgid that is not given */
    uint16_t cpu;
    bool is_in_interrupt;
    char *comm, *event, *body;
};

/* The threads that the import buffer has already are found too. */
void sea_ftrace_open(struct sea_ftrace_import *import, struct sea_import_buffer *buffer);
void sea_ftrace_close(struct sea_ftrace_import *import);

/* Finds or adds, and renames unless `comm` is NULL. The tid 0 gives NULL, or as an owner a thread for idle CPUs. */
struct sea_buffered_stack *sea_ftrace_thread(struct sea_ftrace_import *import, int32_t tid, int32_t tgid,
                                             const char *comm);
struct sea_buffered_stack *sea_ftrace_owner(struct sea_ftrace_import *import, int32_t tid, int32_t tgid,
                                            const char *comm);

/* Tells a new task's process from that of the line's thread. */
void sea_ftrace_fork(struct sea_ftrace_import *import, const struct sea_ftrace_line *line, int32_t tid, bool is_thread);

/* From sched_switch's prev_state. */
enum sea_state sea_ftrace_state(struct sea_ftrace_import *import, uint64_t bits);
/* False if `line->event` is no wake-up that counts; it is then a tracepoint like any other. */
bool sea_ftrace_is_wake(struct sea_ftrace_import *import, const struct sea_ftrace_line *line);
void sea_ftrace_wake(struct sea_ftrace_import *import, const struct sea_ftrace_line *line,
                     struct sea_buffered_stack *woken);
/* The body is what a program wrote to trace_marker. */
void sea_ftrace_marker(struct sea_ftrace_import *import, const struct sea_ftrace_line *line);
/* Its fields are the buffered arguments. `system` may be NULL. */
void sea_ftrace_tracepoint(struct sea_ftrace_import *import, const struct sea_ftrace_line *line, const char *system);

/* Seconds with a point, as nanoseconds. Returns what follows, or NULL. */
char *sea_ftrace_parse_time(char *text, int64_t *ns);
/* Takes an event whose body is text. */
void sea_ftrace_take_line(struct sea_ftrace_import *import, struct sea_ftrace_line *line, const char *system);
/* For text within another format, with the import buffer's `base_ns`. `systems` is NULL, or for Seatrace's own has,
 * by the name of an event, that of its system. */
int sea_ftrace_read_text(struct sea_import_buffer *buffer, const char *bytes, size_t size,
                         const struct sea_map *systems, struct sea_error *error);

/* In linux/ and windows/. */
int sea_read_trace_dat(struct sea_import_buffer *buffer, struct sea_input *input, struct sea_error *error);
