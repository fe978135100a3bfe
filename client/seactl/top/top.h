/* top.h: the parts of `seactl top`. It reads an aggregating session of its own, and shows what each interval adds. */
#pragma once

#include "base/map.h"
#include "client/seactl/output/result_table.h"
#include "client/seactl/sessions/control.h"

#include <stdbool.h>

#define SEA_TOP_ORDERS "self", "total", "calls", "mean", "p99"
enum sea_top_order { SEA_BY_SELF, SEA_BY_TOTAL, SEA_BY_CALLS, SEA_BY_MEAN, SEA_BY_P99, SEA_TOP_ORDER_COUNT };

struct sea_top_process {
    char *name;
    int32_t pid;
    uint64_t events, lost;
};

/* The tasks of one name that ended in one process. Time within another of the name is in the total once. */
struct sea_top_task {
    char *name, *domain, *process;
    int32_t pid;
    uint64_t calls, self_ns, total_ns, mean_ns, p99_ns;
};

/* The CPU time of one function in one process. */
struct sea_top_function {
    char *name, *module, *process;
    int32_t pid;
    int64_t self_ns, total_ns;
};

/* One interval. The arrays are stb_ds arrays. */
struct sea_top_frame {
    uint64_t number; /* from 1 */
    int64_t ns;
    uint32_t connected;
    uint64_t events, lost, lost_in_all;
    struct sea_top_process *processes; /* those that were active, the busiest first */
    struct sea_top_task *tasks;
    struct sea_top_function *functions;
};
void sea_top_frame_release(struct sea_top_frame *frame);

/* meter.c */
struct sea_meter;
/* Borrows the options. */
int sea_meter_start(Sea__Ctl__Start *options, bool groups_numbers, struct sea_meter **out, struct sea_error *error);
void sea_meter_stop(struct sea_meter *meter);
/* To be called several times a second, which keeps the session alive. Returns 1 with a frame once one covers about
 * `interval_ns`, or else 0. */
int sea_meter_read(struct sea_meter *meter, int64_t interval_ns, struct sea_top_frame *frame, struct sea_error *error);

/* functions.c. Adds what the functions have gained since `totals`, which it updates. */
int sea_read_functions(struct sea_reader *reader, struct sea_map *totals, struct sea_top_frame *frame,
                       struct sea_error *error);

/* screen.c */
struct sea_top_view {
    enum sea_style style;
    enum sea_top_order order;
    size_t limit; /* of tasks, and of functions */
    int rows;     /* of the screen, or 0 */
};
void sea_top_print(struct sea_top_frame *frame, const struct sea_top_view *view);
