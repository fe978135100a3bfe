/* container.h: the parts of an .etl file. It is a row of buffers, each with a header and then one CPU's records; the
 * first record of all describes the file. */
#pragma once

#include "formats/etw/event.h"

enum { SEA_ETW_BUFFER_HEADER_BYTES = 72, SEA_ETW_MAX_BUFFER_BYTES = 16 << 20 };

struct sea_etw_buffer {
    uint32_t file_bytes, filled_bytes; /* both with the header; the second when unpacked */
    uint16_t cpu;
    bool is_packed, follows_loss;
    bool is_consistent; /* its two counts of filled bytes agree, as they mostly do */
};

/* False if the SEA_ETW_BUFFER_HEADER_BYTES there make no sense. */
bool sea_etw_read_buffer(const uint8_t *header, struct sea_etw_buffer *buffer);

/* Whether what is left of a buffer holds no more records. */
bool sea_etw_is_padding(struct sea_bytes rest);

/* Returns the size of the record that the bytes begin with, or 0 if it is damaged. The next one is at the next multiple
 * of 8. `ticks` is for a record that has no time. The event's CPU is left 0. */
size_t sea_etw_read_record(struct sea_bytes bytes, int64_t ticks, struct sea_etw_event *event);

enum sea_etw_clock_kind { SEA_ETW_QPC = 1, SEA_ETW_SYSTEM_TIME, SEA_ETW_CYCLES };

struct sea_etw_file {
    enum sea_etw_clock_kind clock_kind;
    struct sea_etw_clock clock;
    int64_t start_ticks, start_wall_ns; /* one moment; the second is since 1970, or negative if it is not known */
    uint32_t buffer_bytes, buffers, kept_buffers /* at the front of a circular file */, lost_events, lost_buffers;
    uint32_t windows_build;
    uint64_t most_bytes; /* at which a circular file wraps */
    bool is_circular;
};

/* Both take the front of a file. The second gives NULL, or what is wrong. */
bool sea_etw_is_file(struct sea_bytes head);
const char *sea_etw_read_file(struct sea_bytes head, struct sea_etw_file *file);

/* Seconds from 1601, where Windows's times begin, to 1970; and their unit. */
#define SEA_ETW_EPOCH_SECONDS INT64_C(11644473600)
#define SEA_ETW_FILETIME_PER_SECOND INT64_C(10000000)
