/* json.h: what the parser of Chrome's trace event format (parser.c) and the parts of its interpreter share. */
#pragma once

#include "formats/import/ftrace/ftrace.h"

/* The members of an event that are read, the commonest first. From `event` on, they are Seatrace's own. */
// clang-format off
#define SEA_JSON_MEMBERS(X) \
    X(ph) \
    X(ts) \
    X(pid) \
    X(tid) \
    X(name) \
    X(cat) \
    X(dur) \
    X(args) \
    X(id) \
    X(id2) \
    X(s) \
    X(bp) \
    X(scope) \
    X(sf) \
    X(stack) \
    X(weight) \
    X(bind_id) \
    X(flow_in) \
    X(flow_out) \
    X(local) \
    X(global) \
    X(event) \
    X(kind) \
    X(domain) \
    X(parent) \
    X(depth) \
    X(reversed)
// clang-format on

#define SEA_AS_MEMBER(name) SEA_MEMBER_##name,
enum sea_json_member { SEA_JSON_MEMBERS(SEA_AS_MEMBER) SEA_MEMBER_COUNT };

/* Texts are offsets into the event's `text`, where each ends in a zero. */
struct sea_json_arg {
    uint32_t key, element, text;
    struct sea_value value;
};

/* Numbers are kept as text, and true, false and null as "1", "0" and "". */
struct sea_json_event {
    uint32_t members[SEA_MEMBER_COUNT]; /* 0 if absent */
    struct sea_json_arg *args;
    uint32_t *stack; /* a sample's frames, from the outermost */
    char *text;
};

/* A profile of V8's, or a chunk of one, while it is read. */
struct sea_json_profile {
    struct sea_json_node {
        int64_t id, parent, *children;
        char *name, *url;
        uint32_t line;
    } * nodes;
    size_t nodes_named;
    int64_t *samples, *deltas, start_ts;
    bool has_start;
};

struct sea_json_import {
    struct sea_import_buffer *buffer;
    struct sea_json_event event;
    bool is_own; /* Seatrace wrote it */
    uint64_t last_identity;
    struct sea_map numbers; /* for pids and tids that are not numbers */
    struct sea_map systems; /* for the ftrace text */
    struct sea_item flow;   /* Seatrace's own, between its two ends */
    struct sea_buffered_gap gap;
    int64_t gap_ts;
    struct sea_json_profile profile;
    char *frame_name;
    struct sea_map profiles;    /* how far each has come */
    struct sea_sorter *orphans; /* samples that name no process */
};

void sea_json_take_event(struct sea_json_import *json);
/* For another format that carries events of this one: starts an event, gives it a member, and takes it with the item's
 * time and slice stack and the buffered arguments. */
void sea_json_start_event(struct sea_json_event *event);
uint32_t sea_json_keep(struct sea_json_event *event, const void *text, size_t bytes);
void sea_json_take_placed(struct sea_json_import *json, struct sea_item *item, char phase);
#define SEA_JSON_PHASES "XBEbeCiIstfSFNDOnTpR"

/* Each path begins within "stackFrames", or within the profile. */
void sea_json_take_frame(struct sea_json_import *json, const char *path, const char *text);
void sea_json_take_profile_value(struct sea_json_import *json, char *path, const char *text);
int sea_json_finish_samples(struct sea_json_import *json, struct sea_error *error);
/* A member of "metadata", or a plain one of the outermost object. */
void sea_json_take_fact(struct sea_json_import *json, const char *key, const char *text);

/* The rest concerns the event at hand, of a `json` in scope. */
#define HAS(name) (json->event.members[SEA_MEMBER_##name] != 0)
#define TEXT(name) (json->event.text + json->event.members[SEA_MEMBER_##name]) /* "" if it is absent */

static inline bool is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

/* A number that was written as a real, as 42.0, is the same id as 42. */
static inline uint64_t sea_json_hash_id(uint64_t seed, const char *id)
{
    const char *point = strchr(id, '.');
    bool is_whole = point && !point[1 + strspn(point + 1, "0")];
    return sea_buffer_hash(seed, id, is_whole ? (size_t)(point - id) : strlen(id));
}

bool sea_json_parse_microseconds(const char *text, int64_t *ns);
bool sea_json_read_time(struct sea_json_import *json, int64_t *ts);
struct sea_buffered_stack *sea_json_find_stack(struct sea_json_import *json);
void sea_json_name_process(struct sea_json_import *json);
void sea_json_label_process(struct sea_json_import *json);
/* False unless the event is a profile of V8's or a part of one. */
bool sea_json_take_profile(struct sea_json_import *json, const struct sea_item *item);
void sea_json_take_sample(struct sea_json_import *json, int64_t ts);
void sea_json_name_thread(struct sea_json_import *json);
/* False unless the event is the part of a loss or a stall. */
bool sea_json_take_own_gap(struct sea_json_import *json, char phase, int64_t ts);
const char *sea_json_domain_of(const struct sea_json_import *json);
const char *sea_json_kind_of(const struct sea_json_import *json, const char *otherwise);
void sea_json_describe(struct sea_json_import *json, struct sea_item *item, const char *kind);
