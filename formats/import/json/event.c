/* What each phase of a Chrome trace event means. */
#include "formats/import/json/json.h"

static uint64_t hash_of(uint64_t seed, const char *text)
{
    return sea_buffer_hash(seed, text, strlen(text));
}

/* Without id2, an id holds within its process for objects, and everywhere for slices and flows. */
static uint64_t key_of(const struct sea_json_import *json, uint64_t family, bool is_local)
{
    is_local = HAS(local) || (is_local && !HAS(global));
    uint64_t key = sea_json_hash_id(hash_of(family, TEXT(scope)), is_local ? TEXT(pid) : "");
    return sea_json_hash_id(key, HAS(local) ? TEXT(local) : HAS(global) ? TEXT(global) : TEXT(id));
}

/* Seatrace names an event only where the count from the one before would be wrong. */
static uint64_t next_identity(struct sea_json_import *json)
{
    if (!json->is_own)
        return 0;
    return json->last_identity = HAS(event) ? strtoull(TEXT(event), NULL, 10) : json->last_identity + 1;
}

static bool is_set(const char *text)
{
    return *text && strcmp(text, "0") != 0;
}

static void put_event(struct sea_json_import *json, struct sea_item *item, enum sea_item_type type, bool is_edge)
{
    struct sea_import_buffer *buffer = json->buffer;
    item->type = (uint8_t)type;
    item->identity = next_identity(json);
    if (HAS(bind_id))
        sea_buffer_flow_arg(buffer, sea_json_hash_id(0, TEXT(bind_id)),
                            sea_writer_label(buffer->writer, "flow", NULL, NULL, 0),
                            (is_set(TEXT(flow_in)) ? SEA_FLOW_IN : 0) | (is_set(TEXT(flow_out)) ? SEA_FLOW_OUT : 0));
    (is_edge ? sea_buffer_edge : sea_buffer_put)(buffer, item);
    if (json->is_own && HAS(parent))
        sea_buffer_put(buffer, &(struct sea_item){ { item->at.ts },
                                                   .stack = item->stack,
                                                   .key = strtoull(TEXT(parent), NULL, 10),
                                                   item->identity,
                                                   .flags = SEA_LINK_IS_PARENT,
                                                   .type = SEA_ITEM_LINK });
}

static void take_complete(struct sea_json_import *json, struct sea_item *item)
{
    int64_t duration;
    if (sea_json_parse_microseconds(TEXT(dur), &duration) &&
        duration != -1000) { /* Perfetto's way to say "unfinished" */
        item->end_ts = item->at.ts + sea_clamp_time(duration);
    } else {
        item->end_ts = SEA_MAX_TIME;
        item->flags = SEA_NO_END;
    }
    if (json->is_own) {
        item->flags |= SEA_KEEPS_ORDER;
        item->least_depth = strtoull(TEXT(depth), NULL, 10);
    }
    sea_json_describe(json, item, "task");
    put_event(json, item, SEA_ITEM_SLICE, false);
}

static void take_span_part(struct sea_json_import *json, struct sea_item *item, bool is_end, const char *kind,
                           uint64_t family)
{
    sea_json_describe(json, item, kind);
    item->key = key_of(json, json->is_own ? 0 : family, !family);
    if (is_end && family && HAS(name) && !json->is_own)
        item->flags |= SEA_ENDS_BY_NAME;
    item->track =
        sea_buffer_track(json->buffer, item->stack->process, sea_json_kind_of(json, kind), sea_json_domain_of(json), 0);
    item->type = SEA_ITEM_SPAN_END;
    if (is_end)
        sea_buffer_put(json->buffer, item);
    else
        put_event(json, item, SEA_ITEM_SPAN_BEGIN, false);
}

/* Each argument is a series of its own. */
static void take_counter(struct sea_json_import *json, struct sea_item *item)
{
    struct sea_import_buffer *buffer = json->buffer;
    const char *id = json->is_own ? "" : TEXT(id);
    next_identity(json);
    buffer->stats[SEA_STAT_MALFORMED] += !arrlenu(json->event.args);
    SEA_EACH(arg, json->event.args) {
        const char *key = json->event.text + arg->key;
        struct sea_value value =
            arg->value.type == SEA_TEXT ? sea_parse_number(json->event.text + arg->text) : arg->value;
        if (value.type == SEA_NULL) {
            buffer->stats[SEA_STAT_MALFORMED]++;
            continue;
        }
        bool is_plain = arrlenu(json->event.args) == 1 && (strcmp(key, "value") == 0 || strcmp(key, TEXT(name)) == 0);
        char *joined = is_plain && !*id ? NULL
                                        : sea_asprintf("%s%s%s%s%s", TEXT(name), *id ? " " : "", id,
                                                       is_plain ? "" : " ", is_plain ? "" : key);
        const char *name = joined ? joined : TEXT(name);
        item->label = sea_writer_label(buffer->writer, name, sea_json_domain_of(json), "counter", 0);
        item->track = sea_buffer_track(buffer, item->stack->process, "counter", name, hash_of(item->label, TEXT(id)));
        sea_buffer_counter(buffer, item->at.ts, item->stack, item->label, item->track, value);
        free(joined);
    }
}

/* Seatrace writes a flow's two ends together, the earlier first, and names the events. */
static void take_own_flow(struct sea_json_import *json, struct sea_item *item, char phase)
{
    item->identity = strtoull(TEXT(event), NULL, 10);
    if (phase == 's') {
        json->flow = *item;
        return;
    }
    const struct sea_item *from = is_set(TEXT(reversed)) ? item : &json->flow, *to = from == item ? &json->flow : item;
    sea_buffer_put(json->buffer, &(struct sea_item){ { to->at.ts },
                                                     .end_ts = from->at.ts,
                                                     item->stack,
                                                     .key = from->identity,
                                                     to->identity,
                                                     item->label,
                                                     .type = SEA_ITEM_LINK,
                                                     .flags = SEA_LINK_HAS_TIMES });
}

static void take_flow(struct sea_json_import *json, struct sea_item *item, char phase)
{
    item->label = sea_writer_label(json->buffer->writer, HAS(name) ? TEXT(name) : "flow", NULL, NULL, 0);
    if (json->is_own && HAS(event)) {
        take_own_flow(json, item, phase);
        return;
    }
    item->type = SEA_ITEM_FLOW;
    item->key = key_of(json, hash_of(item->label, TEXT(cat)), false);
    item->flags = (uint16_t)((phase != 's' ? SEA_FLOW_IN : 0) | (phase != 'f' ? SEA_FLOW_OUT : 0) |
                             (phase == 'f' && *TEXT(bp) != 'e' ? SEA_FLOW_TO_NEXT : 0));
    sea_buffer_put(json->buffer, item);
}

void sea_json_take_placed(struct sea_json_import *json, struct sea_item *item, char phase)
{
    char scope = *TEXT(s);
    switch (phase) {
    case 'X':
        take_complete(json, item);
        break;
    case 'B':
        sea_json_describe(json, item, "task");
        put_event(json, item, SEA_ITEM_SLICE, true);
        break;
    case 'E':
        sea_json_describe(json, item, "task");
        item->flags |= SEA_IS_END;
        sea_buffer_edge(json->buffer, item);
        break;
    case 'b':
    case 'e':
        take_span_part(json, item, phase == 'e', "overlapped", hash_of(0, TEXT(cat)));
        break;
    case 'S':
    case 'F':
        take_span_part(json, item, phase == 'F', "overlapped", hash_of(hash_of(0, TEXT(cat)), TEXT(name)));
        break;
    case 'N':
    case 'D':
        take_span_part(json, item, phase == 'D', "object", 0);
        break;
    case 'C':
        take_counter(json, item);
        break;
    case 's':
    case 't':
    case 'f':
        take_flow(json, item, phase);
        break;
    default:
        sea_json_describe(json, item,
                          phase == 'O'   ? "snapshot"
                          : scope == 'g' ? "global"
                          : scope == 'p' ? "process"
                                         : "thread");
        put_event(json, item, SEA_ITEM_INSTANT, false);
    }
}

void sea_json_take_event(struct sea_json_import *json)
{
    char phase = *TEXT(ph);
    struct sea_item item = { 0 };
    if (phase == 'M') {
        if (strcmp(TEXT(name), "process_name") == 0)
            sea_json_name_process(json);
        else if (strcmp(TEXT(name), "thread_name") == 0)
            sea_json_name_thread(json);
        else if (strcmp(TEXT(name), "process_labels") == 0)
            sea_json_label_process(json);
    } else if (!phase || !strchr(SEA_JSON_PHASES "P", phase)) {
        json->buffer->stats[SEA_STAT_UNSUPPORTED] += arrlenu(json->event.text) > 1; /* many writers end with {} */
    } else if (!sea_json_read_time(json, &item.at.ts)) {
        json->buffer->stats[SEA_STAT_MALFORMED]++;
    } else if (phase == 'P' && !HAS(pid)) {
        sea_json_take_sample(json, item.at.ts);
    } else if (json->is_own && strcmp(TEXT(kind), SEA_KERNEL_TRACK) == 0) { /* the ftrace text has it too */
        size_t bytes = strlen(TEXT(cat)) + 1;
        if (!sea_map_find(&json->systems, TEXT(name), strlen(TEXT(name))))
            memcpy(sea_map_add(&json->systems, TEXT(name), strlen(TEXT(name)), bytes), TEXT(cat), bytes);
    } else if (!json->is_own || !(strcmp(TEXT(kind), "flow") == 0 || sea_json_take_own_gap(json, phase, item.at.ts))) {
        item.stack = sea_json_find_stack(json);
        bool may_be_profile = phase == 'P' || (phase == 'I' && strcmp(TEXT(name), "CpuProfile") == 0);
        if (may_be_profile && sea_json_take_profile(json, &item))
            return;
        if (phase == 'P')
            sea_json_take_sample(json, item.at.ts);
        else
            sea_json_take_placed(json, &item, phase);
    }
}
