/* pages.h: the raw pages of every CPU of an instance, as one stream of records in time order. */
#pragma once

#include "daemon/kernel/ftrace/linux/instance.h"
#include "formats/ftrace/record.h"

struct sea_pages;

struct sea_overrun {
    int64_t ts, end_ts;
    uint64_t events;
    uint16_t cpu;
};
typedef void sea_overrun_handler(void *context, const struct sea_overrun *overrun);

/* The handler is called before any record that follows the overrun's start is given. */
int sea_pages_open(struct tracefs_instance *instance, sea_overrun_handler *handler, void *context,
                   struct sea_pages **out, struct sea_error *error);
void sea_pages_close(struct sea_pages *pages); /* accepts NULL */
void sea_pages_start(struct sea_pages *pages, int64_t ts);

/* Begins a round, which gives the records up to `ts`. The kernel must have finished writing those. */
void sea_pages_begin(struct sea_pages *pages, int64_t ts);
/* The record's data lasts until the next call. */
bool sea_pages_next(struct sea_pages *pages, struct sea_raw_record *record);
/* After the last round: reports the losses that no page told of. */
void sea_pages_finish(struct sea_pages *pages, int64_t ts);
