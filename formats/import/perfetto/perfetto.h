/* perfetto.h: what the parts of the reader of Perfetto's protobuf share. Field numbers are from its trace.proto. */
#pragma once

#include "formats/import/json/json.h"
#include "formats/import/protobuf.h"

/* The fields of InternedData. */
enum sea_interned_kind {
    SEA_INTERNED_CATEGORY = 1,
    SEA_INTERNED_NAME,
    SEA_INTERNED_KEY,
    SEA_INTERNED_SOURCE,
    SEA_INTERNED_FUNCTION,
    SEA_INTERNED_FRAME,
    SEA_INTERNED_CALLSTACK,
    SEA_INTERNED_MAPPING_PATH = 17,
    SEA_INTERNED_SOURCE_PATH,
    SEA_INTERNED_MAPPING,
    SEA_INTERNED_STRING = 29,
};

enum { SEA_PERFETTO_WALL = 1, SEA_PERFETTO_MONOTONIC = 3, SEA_PERFETTO_RAW = 5, SEA_PERFETTO_BOOT };

/* The packets of one writer, which refer to what it has said before. */
struct sea_sequence {
    uint64_t id;
    struct sea_map interned, labels, totals;
    uint64_t clock_id, track_uuid, *counter_uuids[2]; /* the defaults; the counters are of integers and of reals */
    struct sea_perfetto_clock *clock;                 /* the one used last */
    struct sea_buffered_stack *thread;                /* from a thread's descriptor of the old kind */
    int64_t legacy_ts, last_ts, sample_ns;
    bool has_state, has_packets;
};

struct sea_perfetto_track {
    uint64_t uuid, parent_uuid, multiplier;
    char *name;
    struct sea_buffered_stack *stack; /* its own, or that of the nearest thread or process above it */
    struct sea_buffered_track *drawn; /* of its counter or its overlapped slices */
    uint32_t label;                   /* of its counter */
    uint32_t *flow_kinds;             /* of its open slices */
    bool is_thread, is_incremental, is_in_gap;
};

struct sea_perfetto_import {
    struct sea_import_buffer *buffer;
    struct sea_ftrace_import kernel;
    struct sea_json_import legacy;
    struct sea_map sequences, clocks, tracks, cpus;
    struct sea_sequence *sequence; /* of the packet at hand */
    struct sea_perfetto_track *last_track;
    uint64_t trace_clock;
    bool has_snapshot;
    uint64_t *numbers, *more_numbers; /* for the use of the moment */
    char key[1025];
};

/* perfetto.c. An interned message is empty if it is missing, and its id is for its user to keep something in. */
struct sea_interned_entry {
    uint32_t id, size;
    uint8_t bytes[];
};
struct sea_interned_entry *sea_perfetto_interned(struct sea_perfetto_import *import, enum sea_interned_kind kind,
                                                 uint64_t iid);
static inline struct sea_bytes sea_entry_bytes(const struct sea_interned_entry *entry)
{
    return entry ? (struct sea_bytes){ entry->bytes, entry->size } : (struct sea_bytes){ 0 };
}
#define sea_interned_text(import, kind, iid) \
    sea_field_bytes(sea_entry_bytes(sea_perfetto_interned(import, kind, iid)), 2)

/* clocks.c. A time is false if it is out of range. */
void sea_perfetto_take_snapshot(struct sea_perfetto_import *import, struct sea_bytes snapshot);
bool sea_perfetto_time(struct sea_perfetto_import *import, uint64_t clock_id, uint64_t reading, int64_t *ts);

/* tracks.c */
void sea_perfetto_take_track(struct sea_perfetto_import *import, struct sea_bytes descriptor);
struct sea_buffered_stack *sea_perfetto_take_process(struct sea_perfetto_import *import, struct sea_bytes descriptor);
struct sea_buffered_stack *sea_perfetto_take_thread(struct sea_perfetto_import *import, struct sea_bytes descriptor);
void sea_perfetto_take_process_tree(struct sea_perfetto_import *import, struct sea_bytes tree);
/* 0 is the sequence's default. It has a slice stack. */
struct sea_perfetto_track *sea_perfetto_track(struct sea_perfetto_import *import, uint64_t uuid);

void sea_perfetto_take_event(struct sea_perfetto_import *import, int64_t ts, struct sea_bytes message);
/* Buffers it as arguments. */
void sea_perfetto_take_annotation(struct sea_perfetto_import *import, struct sea_bytes annotation);
void sea_perfetto_take_bundle(struct sea_perfetto_import *import, struct sea_bytes bytes);
void sea_perfetto_take_sample(struct sea_perfetto_import *import, int64_t ts, struct sea_bytes sample);
void sea_perfetto_take_profile(struct sea_perfetto_import *import, struct sea_bytes profile);
