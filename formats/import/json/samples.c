/* Samples in JSON: `P` events with the file's `stackFrames`, and V8's profiles, whole or in chunks. */
#include "formats/import/json/json.h"

#include "formats/import/lines.h"

/* A sample that names only its thread. */
struct orphan {
    struct sea_sort_key at;
    struct sea_buffered_sample sample;
    int64_t tid;
};

struct running_profile {
    struct sea_buffered_stack *thread;
    int64_t ts, latest_ts;
};

static uint64_t node_key(uint64_t profile, int64_t id)
{
    return sea_buffer_hash(profile, &id, sizeof(id));
}

void sea_json_take_frame(struct sea_json_import *json, const char *path, const char *text)
{
    const char *dot = strrchr(path, '.');
    if (!dot)
        return;
    struct sea_buffered_frame *frame = sea_buffer_frame(json->buffer, sea_buffer_hash(0, path, (size_t)(dot - path)));
    if (json->is_own && strcmp(dot, ".name") == 0) /* the category, which is its module, follows */
        sea_buffer_rename(&json->frame_name, text);
    else if (json->is_own && strcmp(dot, ".category") == 0)
        frame->symbol = sea_buffer_code(json->buffer, (struct sea_symbol){ json->frame_name, .module = text });
    else if (strcmp(dot, ".name") == 0)
        frame->symbol = sea_buffer_symbol(json->buffer, &(struct sea_symbol){ text });
    else if (strcmp(dot, ".parent") == 0)
        frame->caller = sea_json_hash_id(0, text);
}

static void take_node_value(struct sea_json_profile *profile, char *path, const char *text)
{
    size_t index = strtoull(path, &path, 10);
    if (index >= profile->nodes_named || !arrlen(profile->nodes))
        arrput(profile->nodes, (struct sea_json_node){ 0 });
    profile->nodes_named = index + 1;
    struct sea_json_node *node = &arrlast(profile->nodes);
    if (strcmp(path, "].id") == 0)
        node->id = strtoll(text, NULL, 10);
    else if (strcmp(path, "].parent") == 0)
        node->parent = strtoll(text, NULL, 10);
    else if (strcmp(path, "].children") == 0)
        arrput(node->children, strtoll(text, NULL, 10));
    else if (strcmp(path, "].callFrame.functionName") == 0)
        sea_buffer_rename(&node->name, text);
    else if (strcmp(path, "].callFrame.url") == 0)
        sea_buffer_rename(&node->url, *text ? text : NULL);
    else if (strcmp(path, "].callFrame.lineNumber") == 0)
        node->line = (uint32_t)strtoll(text, NULL, 10) + 1; /* it counts from 0, and is -1 if unknown */
}

void sea_json_take_profile_value(struct sea_json_import *json, char *path, const char *text)
{
    struct sea_json_profile *profile = &json->profile;
    int64_t ns = 0;
    if (sea_after(path, "nodes[")) {
        take_node_value(profile, sea_after(path, "nodes["), text);
    } else if (strcmp(path, "samples") == 0) {
        arrput(profile->samples, strtoll(text, NULL, 10));
    } else if (strcmp(path, "timeDeltas") == 0) {
        sea_json_parse_microseconds(text, &ns);
        arrput(profile->deltas, sea_clamp_time(ns));
    } else if (strcmp(path, "startTime") == 0) {
        profile->has_start = sea_json_parse_microseconds(text, &profile->start_ts);
    }
}

static void define_nodes(struct sea_json_import *json, uint64_t key)
{
    struct sea_import_buffer *buffer = json->buffer;
    SEA_EACH(node, json->profile.nodes) {
        const char *name = node->name && *node->name ? node->name : "(anonymous)";
        struct sea_buffered_frame *frame = sea_buffer_frame(buffer, node_key(key, node->id));
        if (strcmp(name, "(root)") != 0)
            frame->symbol = sea_buffer_symbol(buffer, &(struct sea_symbol){ name, node->url, .line = node->line });
        frame->is_idle = strcmp(name, "(idle)") == 0;
        if (node->parent)
            frame->caller = node_key(key, node->parent);
        SEA_EACH(child, node->children)
            sea_buffer_frame(buffer, node_key(key, *child))->caller = node_key(key, node->id);
        arrfree(node->children);
        free(node->name);
        free(node->url);
    }
}

/* V8 samples on the wall clock. A sample stands for the time since the one before, which it may also precede. */
static void put_profile(struct sea_json_import *json, uint64_t key, struct sea_buffered_stack *thread, int64_t ts)
{
    struct sea_json_profile *profile = &json->profile;
    struct running_profile *running = sea_map_find_or_add(&json->profiles, &key, sizeof(key), sizeof(*running));
    if (profile->has_start && sea_buffer_rebase(json->buffer, &profile->start_ts))
        ts = profile->start_ts;
    if (!running->thread || profile->has_start)
        *running = (struct running_profile){ thread, ts, ts };
    define_nodes(json, key);
    size_t count = SEA_MIN(arrlenu(profile->samples), arrlenu(profile->deltas));
    json->buffer->stats[SEA_STAT_MALFORMED] += arrlenu(profile->samples) - count;
    for (size_t i = 0; i < count; i++) {
        running->ts = sea_clamp_time(running->ts + profile->deltas[i]);
        struct sea_buffered_sample sample = { running->thread, running->ts,
                                              SEA_MAX(running->ts - running->latest_ts, 0),
                                              .frame = node_key(key, profile->samples[i]) };
        const struct sea_buffered_frame *frame = sea_map_find(&json->buffer->frames, &sample.frame, sizeof(key));
        if ((sample.is_blocked = frame && frame->is_idle))
            sample.ts = running->latest_ts;
        running->latest_ts = SEA_MAX(running->latest_ts, running->ts);
        sea_buffer_sample(json->buffer, &sample);
    }
    arrfree(profile->nodes);
    arrfree(profile->samples);
    arrfree(profile->deltas);
    *profile = (struct sea_json_profile){ 0 };
}

bool sea_json_take_profile(struct sea_json_import *json, const struct sea_item *item)
{
    SEA_EACH(arg, json->event.args) {
        char *key = json->event.text + arg->key, *path = sea_after(key, "data.cpuProfile.");
        if (path || (path = sea_after(key, "data.")))
            sea_json_take_profile_value(json, path, json->event.text + arg->text);
    }
    if (!json->profile.has_start && !json->profile.nodes && !json->profile.samples && !json->profile.deltas)
        return strcmp(TEXT(name), "ProfileChunk") == 0; /* the last has only the time of the end */
    uint64_t key = sea_buffer_hash((uintptr_t)item->stack->process + (HAS(id) ? 0 : json->buffer->items), TEXT(id),
                                   strlen(TEXT(id)));
    put_profile(json, key, item->stack, item->at.ts);
    return true;
}

void sea_json_take_sample(struct sea_json_import *json, int64_t ts)
{
    struct sea_import_buffer *buffer = json->buffer;
    int64_t weight = sea_clamp_time(strtoll(TEXT(weight), NULL, 10)); /* only Seatrace's has a known unit */
    struct sea_buffered_sample sample = { NULL, ts, json->is_own ? SEA_MAX(weight, 0) : -SEA_MAX(weight, 1) };
    if (HAS(sf)) {
        sample.frame = sea_json_hash_id(0, TEXT(sf));
    } else {
        SEA_EACH(name, json->event.stack)
            sea_buffer_push_frame(buffer, sea_buffer_symbol(buffer, &(struct sea_symbol){ json->event.text + *name }));
        if (!arrlen(json->event.stack))
            sea_buffer_push_frame(buffer, sea_buffer_symbol(buffer, &(struct sea_symbol){ TEXT(name) }));
        sample.stack = sea_buffer_end_frames(buffer, true);
    }
    if (HAS(pid)) {
        sample.thread = sea_json_find_stack(json);
        sample.thread->kind = "thread";
        sea_buffer_sample(buffer, &sample);
        return;
    }
    if (!json->orphans)
        json->orphans = sea_sorter_new(buffer->target->job->path, SEA_SORT_BYTES);
    *(struct orphan *)sea_sorter_add(json->orphans, sizeof(struct orphan)) =
        (struct orphan){ { ts }, sample, strtoll(TEXT(tid), NULL, 10) };
}

static int place_orphans(struct sea_json_import *json, struct sea_error *error)
{
    struct sea_ftrace_import threads;
    sea_ftrace_open(&threads, json->buffer);
    for (const struct orphan *orphan; (orphan = sea_sorter_next(json->orphans));) {
        struct sea_buffered_sample sample = orphan->sample;
        sample.thread = sea_ftrace_owner(&threads, (int32_t)orphan->tid, 0, NULL);
        sea_buffer_sample(json->buffer, &sample);
    }
    sea_ftrace_close(&threads);
    int rc = sea_sorter_check(json->orphans, error);
    sea_sorter_free(json->orphans);
    return rc;
}

int sea_json_finish_samples(struct sea_json_import *json, struct sea_error *error)
{
    /* A .cpuprofile names no process. */
    put_profile(json, 0, arrlen(json->profile.samples) ? sea_buffer_stack(json->buffer, 0, 0) : NULL, 0);
    sea_map_clear(&json->profiles);
    free(json->frame_name);
    return json->orphans ? place_orphans(json, error) : 0;
}
