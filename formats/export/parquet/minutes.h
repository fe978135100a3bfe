/* minutes.h: the table slice_minute, a histogram of durations for each minute, process and name. A row is a bucket, so
 * plain sums merge any histograms, and a bucket may have several rows. */
#pragma once

#include "formats/export/parquet/part.h"

#define SEA_MINUTE_TABLE "slice_minute"

struct sea_minutes;

struct sea_minutes *sea_minutes_open(struct sea_part *part);
/* Counts the complete slices among a process's events. */
void sea_minutes_add(struct sea_minutes *minutes, uint32_t upid, const struct sea_event *events, size_t count);
void sea_minutes_close(struct sea_minutes *minutes);
