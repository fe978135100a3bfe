/* private.h: what the parts of the Perfetto export share. The numbers are from Perfetto's trace.proto. */
#pragma once

#include "base/map.h"
#include "formats/export/protobuf.h"
#include "formats/export/steps.h"

enum { TRACE_PACKET = 1 };
enum {
    PACKET_FTRACE_EVENTS = 1,
    PACKET_CLOCK_SNAPSHOT = 6,
    PACKET_TIMESTAMP = 8,
    PACKET_SEQUENCE = 10,
    PACKET_TRACK_EVENT = 11,
    PACKET_INTERNED_DATA = 12,
    PACKET_SEQUENCE_FLAGS = 13,
    PACKET_CLOCK = 58,
    PACKET_DEFAULTS = 59,
    PACKET_TRACK_DESCRIPTOR = 60,
};
enum {
    EVENT_CATEGORY_IID = 3,
    EVENT_ANNOTATION = 4,
    EVENT_TYPE = 9,
    EVENT_NAME_IID = 10,
    EVENT_TRACK = 11,
    EVENT_CATEGORY = 22,
    EVENT_NAME = 23,
    EVENT_INT_VALUE = 30,
    EVENT_SOURCE_IID = 34,
    EVENT_REAL_VALUE = 44,
    EVENT_FLOW_ID = 47,
};
enum { STATE_CLEARED = 1 };
enum { ENTRY_IID = 1, ENTRY_TEXT = 2 };
enum sea_perfetto_type { TYPE_BEGIN = 1, TYPE_END, TYPE_INSTANT, TYPE_COUNTER };

/* A track's uuid is its id in the session. These follow. */
#define SEA_GLOBAL_UUID ((int64_t)SEA_MAX_TRACKS)
#define SEA_PROCESS_UUID(upid) (SEA_GLOBAL_UUID + 1 + (upid))
#define SEA_FIRST_LANE_UUID (INT64_C(1) << 33)

enum { SEA_INTERNED_LABELS = 4096, SEA_EVENT_SEQUENCE = 1, SEA_TABLE_SEQUENCE = 2, SEA_SAMPLE_SEQUENCE = 3 };

struct sea_interned {
    uint32_t label, epoch, iid, category_iid;
    bool has_source;
    char scope; /* of an instant: 'g'lobal, 'p'rocess or 't'hread */
    struct sea_key_uses uses;
};

/* One end of a flow, in the batch at hand. */
struct sea_flow_end {
    int64_t number, ts;
    uint32_t index, kind; /* the kind is on the flow's `to` alone */
};

struct sea_perfetto {
    const struct sea_export *job;
    char *out;
    int64_t shift, origin;
    uint32_t newest_label;
    /* Each batch starts an epoch, with its own interned names, default track and running time. */
    uint32_t epoch, last_iid, last_category_iid;
    char *last_category;
    int64_t last_ts;
    struct sea_interned labels[SEA_INTERNED_LABELS], keys[SEA_INTERNED_LABELS];
    struct sea_export_step *steps;
    int64_t *lane_of; /* by the index of a slice that is off its thread */

    struct sea_map lanes;
    int64_t lane_count;
    bool has_global_track;

    sqlite3 *flows; /* NULL while none is known */
    sqlite3_stmt *add_flow_end, *find_flow_ends;
    struct sea_flow_end *flow_ends;
};

/* Returns the start of the packet, for sea_pb_close(). */
size_t sea_perfetto_packet(struct sea_perfetto *trace, uint32_t sequence);
/* Of an interned text. Returns its start, for sea_pb_close(). */
size_t sea_perfetto_open_entry(char **out, uint32_t field, uint32_t iid, const char *text);

/* NULL unless it is interned in this epoch. */
SEA_HOT struct sea_interned *sea_find_interned(const struct sea_perfetto *trace, struct sea_interned *table,
                                               uint32_t id)
{
    struct sea_interned *interned = &table[id % SEA_INTERNED_LABELS];
    return interned->label == id && interned->epoch == trace->epoch ? interned : NULL;
}

/* args.c. Within a track event. */
void sea_perfetto_annotate(char **out, const char *key, struct sea_value value);
void sea_perfetto_put_args(struct sea_perfetto *trace, const struct sea_batch *batch, const struct sea_event *event);

/* tracks.c */
int sea_perfetto_describe_tracks(struct sea_perfetto *trace, struct sea_error *error);
int64_t sea_perfetto_global_track(struct sea_perfetto *trace);
/* Slices on one Perfetto track must nest, so those that may overlap are spread over several of the same name. */
int64_t sea_perfetto_lane(struct sea_perfetto *trace, const struct sea_event *slice);
int sea_perfetto_gaps(struct sea_perfetto *trace, struct sea_error *error);
void sea_perfetto_free_lanes(struct sea_perfetto *trace);

/* kernel.c */
int sea_perfetto_kernel(struct sea_perfetto *trace, struct sea_error *error);

/* samples.c */
int sea_perfetto_samples(struct sea_perfetto *trace, struct sea_error *error);

/* flows.c */
int sea_perfetto_gather_flows(struct sea_perfetto *trace, struct sea_error *error);
int sea_perfetto_find_flow_ends(struct sea_perfetto *trace, const struct sea_batch *batch, struct sea_error *error);
void sea_perfetto_put_flows(struct sea_perfetto *trace, const struct sea_event *event,
                            const struct sea_export_step *step);
void sea_perfetto_free_flows(struct sea_perfetto *trace);
