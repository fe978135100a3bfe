/* event_tables.h: rows for every table of storage/sql/columns.c, straight from decoded chunks. */
#pragma once

#include "formats/export/parquet/part.h"

struct sea_event_tables;

struct sea_event_tables *sea_event_tables_open(struct sea_part *part);
/* The events from index `first` up to `end`, with their annotations. */
void sea_event_tables_add(struct sea_event_tables *tables, const struct sea_batch *batch, size_t first, size_t end);
/* For an event that an earlier part holds: its last `count` annotations, and the parent that it has got since. */
void sea_event_tables_add_late(struct sea_event_tables *tables, const struct sea_batch *batch, size_t index,
                               int64_t count, bool has_new_parent);
void sea_event_tables_close(struct sea_event_tables *tables);
