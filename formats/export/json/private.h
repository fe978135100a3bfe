/* private.h: what the parts of the Chrome JSON export share. */
#pragma once

#include "analysis/values.h"
#include "base/map.h"
#include "formats/export/job.h"

enum { SEA_JSON_CACHED_LABELS = 16384 };

#define SEA_JSON_BEFORE_NAME ",\"name\":\""

/* A label, escaped once. The texts are stb_ds arrays, and each member in them follows a comma. */
struct sea_json_label {
    uint32_t id;
    char plain_phase; /* in which its kind goes without saying */
    char scope;       /* of an instant */
    char *text;       /* the members "name" and "cat", and after `members_end` "kind" */
    size_t name_end, members_end;
    char *args;               /* those that every event with this label has */
    struct sea_key_uses uses; /* as an argument's key */
};

/* What a label has from its domain and its kind. */
struct sea_json_category {
    char *domain, *kind;
    char *text; /* what follows the name */
    size_t members_bytes;
    char plain_phase, scope;
};

struct sea_json {
    const struct sea_export *job;
    int64_t origin;
    char *out; /* not yet written */
    bool has_events;
    uint64_t last_id;       /* of flows and gaps */
    int64_t next_event_id;  /* what an importer takes the next event's id to be */
    int64_t *with_flows;    /* the first id of each batch that has any */
    bool has_sample_events; /* the samples are among the events, and not a member of their own */
    struct sea_map stacks;  /* the ids that samples have needed */
    struct sea_json_category last_category;
    struct sea_json_label labels[SEA_JSON_CACHED_LABELS];
};

/* Valid until the next call. */
struct sea_json_label *sea_json_label(struct sea_json *json, uint32_t id);

/* Without its quotes. */
SEA_HOT void sea_json_put_name(struct sea_json *json, const struct sea_json_label *label)
{
    sea_append(&json->out, label->text + strlen(SEA_JSON_BEFORE_NAME), label->name_end - strlen(SEA_JSON_BEFORE_NAME));
}

/* Starts an event with its phase and time. The caller adds members, each after a comma, and the closing brace. */
void sea_json_open_event(struct sea_json *json, const char *phase, int64_t ts);
/* The "pid" and "tid" members. Viewers merge equal numbers, so a reused or missing one is replaced by a made-up one. */
void sea_json_place(char **out, const struct sea_track_info *track);
void sea_json_flush(struct sea_json *json);

/* The "args" member, if the event has any. */
void sea_json_args(struct sea_json *json, const struct sea_batch *batch, const struct sea_event *event);

/* From the plain tables. */
int sea_json_names(struct sea_json *json, struct sea_error *error);
int sea_json_gaps(struct sea_json *json, struct sea_error *error);
void sea_json_metadata(struct sea_json *json);

/* The first is for within "traceEvents". The second adds the members "samples" and "stackFrames", each after a comma.
 */
int sea_json_sample_events(struct sea_json *json, struct sea_error *error);
int sea_json_sample_members(struct sea_json *json, struct sea_error *error);

void sea_json_kernel_event(struct sea_json *json, const struct sea_batch *batch, const struct sea_event *event,
                           const char *place);
/* The member "systemTraceEvents" after a comma, if there are any. */
int sea_json_kernel(struct sea_json *json, struct sea_error *error);
