/* Track events: slices, instants, counters and flows. */
#include "formats/import/perfetto/perfetto.h"

#include "storage/format/reasons.h"

#include <inttypes.h>

enum {
    DELTA_US = 1,
    CATEGORY_IID = 3,
    ANNOTATION = 4,
    LEGACY = 6,
    TYPE = 9,
    NAME_IID = 10,
    TRACK = 11,
    EXTRA_VALUES = 12,
    ABSOLUTE_US = 16,
    CATEGORY = 22,
    NAME = 23,
    INT_VALUE = 30,
    EXTRA_COUNTERS = 31,
    SOURCE = 33,
    SOURCE_IID = 34,
    OLD_FLOWS = 36,
    OLD_LAST_FLOWS = 42,
    REAL_VALUE = 44,
    EXTRA_REAL_COUNTERS = 45,
    EXTRA_REAL_VALUES = 46,
    FLOWS = 47,
    LAST_FLOWS = 48,
    FIELD_COUNT,
};
enum { BEGIN = 1, END, INSTANT, COUNTER };

#define BIT(number) (UINT64_C(1) << (number))

struct event {
    struct sea_bytes message, name, legacy, source;
    uint64_t has; /* a bit for each field */
    uint64_t type, name_iid, category_iid, source_iid, track_uuid;
    unsigned categories;
    int64_t ts;
    struct sea_value value;
    struct sea_perfetto_track *track;
};

static bool parse(struct sea_perfetto_import *import, struct event *event)
{
    struct sea_sequence *sequence = import->sequence;
    struct sea_field field = { sea_cursor_of(event->message) };
    while (sea_next_field(&field)) {
        event->has |= field.number < FIELD_COUNT ? BIT(field.number) : 0;
        switch (field.number) {
        case TYPE:
            event->type = field.value;
            break;
        case NAME_IID:
            event->name_iid = field.value;
            break;
        case CATEGORY_IID:
        case CATEGORY:
            event->category_iid = field.value;
            event->categories += field.type == SEA_WIRE_BYTES ? 2 : 1; /* only a lone id stands for its text */
            break;
        case TRACK:
            event->track_uuid = field.value;
            break;
        case SOURCE_IID:
            event->source_iid = field.value;
            break;
        case NAME:
        case LEGACY:
        case SOURCE:
            *(field.number == NAME     ? &event->name
              : field.number == LEGACY ? &event->legacy
                                       : &event->source) = field.bytes;
            break;
        case INT_VALUE:
        case REAL_VALUE:
            event->value = (struct sea_value){ field.number == INT_VALUE ? SEA_INT : SEA_REAL, .bits = field.value };
            break;
        case DELTA_US:
            sequence->legacy_ts = (int64_t)((uint64_t)sequence->legacy_ts + field.value * 1000);
            sea_perfetto_time(import, SEA_PERFETTO_MONOTONIC, (uint64_t)sequence->legacy_ts, &event->ts);
            break;
        case ABSOLUTE_US:
            sea_perfetto_time(import, SEA_PERFETTO_MONOTONIC, field.value * 1000, &event->ts);
            break;
        default:
            break;
        }
    }
    return !field.rest.is_broken && event->ts != INT64_MIN;
}

static char *name_of(struct sea_perfetto_import *import, const struct event *event, sea_name_room room)
{
    uint64_t iid = event->name_iid ? event->name_iid : sea_field_value(event->legacy, 1);
    struct sea_bytes name = iid ? sea_interned_text(import, SEA_INTERNED_NAME, iid) : event->name;
    import->buffer->stats[SEA_STAT_CUT_VALUE] += name.size > SEA_MAX_NAME_BYTES;
    return sea_field_text(name, room);
}

static void append_category(sea_name_room room, struct sea_bytes text)
{
    size_t length = strlen(room);
    snprintf(room + length, sizeof(sea_name_room) - length, "%s%.*s", length ? "," : "",
             (int)SEA_MIN(text.size, SEA_MAX_NAME_BYTES), text.size ? (const char *)text.at : "");
}

static char *domain_of(struct sea_perfetto_import *import, const struct event *event, sea_name_room room)
{
    *room = '\0';
    sea_read_numbers(&import->numbers, event->message, CATEGORY_IID);
    SEA_EACH(iid, import->numbers)
        append_category(room, sea_interned_text(import, SEA_INTERNED_CATEGORY, *iid));
    SEA_EACH_FIELD(field, event->message)
    if (field.number == CATEGORY)
        append_category(room, field.bytes);
    return room;
}

static uint32_t label_of(struct sea_perfetto_import *import, const struct event *event, const char *kind)
{
    enum { SOURCE_FILE = 2, SOURCE_LINE = 4 };
    const uint64_t key[] = { event->name_iid, event->category_iid, event->source_iid, (uintptr_t)kind };
    uint32_t label = 0, *known = &label;
    if (!(event->has & (BIT(NAME) | BIT(SOURCE) | BIT(LEGACY))) && event->categories <= 1)
        known = sea_map_find_or_add(&import->sequence->labels, key, sizeof(key), sizeof(label));
    if (*known)
        return *known;
    sea_name_room name, domain, file;
    struct sea_bytes source =
        event->source_iid ? sea_entry_bytes(sea_perfetto_interned(import, SEA_INTERNED_SOURCE, event->source_iid))
                          : event->source;
    struct sea_symbol symbol = { *name_of(import, event, name) ? name : "(unnamed)",
                                 sea_field_text(sea_field_bytes(source, SOURCE_FILE), file),
                                 .line = (uint32_t)sea_field_value(source, SOURCE_LINE) };
    return *known =
               sea_writer_label(import->buffer->writer, symbol.name, *domain_of(import, event, domain) ? domain : NULL,
                                kind, *file ? sea_buffer_symbol(import->buffer, &symbol) : 0);
}

static void put_counter(struct sea_perfetto_import *import, int64_t ts, uint64_t uuid, struct sea_value value)
{
    struct sea_import_buffer *buffer = import->buffer;
    struct sea_perfetto_track *track = sea_perfetto_track(import, uuid);
    if (!track->label) {
        const char *name = track->name ? track->name : "(unnamed)";
        track->label = sea_writer_label(buffer->writer, name, NULL, "counter", 0);
        track->drawn = sea_buffer_track(buffer, track->stack->process, "counter", name, track->uuid);
    }
    if (track->multiplier > 1 && value.type == SEA_REAL)
        value.real *= (double)track->multiplier;
    else if (track->multiplier > 1)
        value.bits *= track->multiplier;
    if (track->is_incremental) {
        struct sea_value *total = sea_map_find_or_add(&import->sequence->totals, &uuid, sizeof(uuid), sizeof(*total));
        if (value.type == SEA_REAL)
            value.real = total->real += value.real;
        else
            value.bits = total->bits += value.bits;
    }
    sea_buffer_counter(buffer, ts, track->stack, track->label, track->drawn, value);
}

static void put_extra_counters(struct sea_perfetto_import *import, const struct event *event, bool are_real)
{
    sea_read_numbers(&import->numbers, event->message, are_real ? EXTRA_REAL_COUNTERS : EXTRA_COUNTERS);
    const uint64_t *uuids = arrlen(import->numbers) ? import->numbers : import->sequence->counter_uuids[are_real];
    sea_array_clear(import->more_numbers);
    SEA_EACH_FIELD(field, event->message)
    if (field.number == (are_real ? EXTRA_REAL_VALUES : EXTRA_VALUES))
        sea_append_numbers(&import->more_numbers, &field, are_real ? SEA_WIRE_FIXED64 : SEA_WIRE_VARINT);
    for (size_t i = 0; i < SEA_MIN(arrlenu(uuids), arrlenu(import->more_numbers)); i++)
        put_counter(import, event->ts, uuids[i],
                    (struct sea_value){ are_real ? SEA_REAL : SEA_INT, .bits = import->more_numbers[i] });
}

/* A slice's arguments count at its begin, so a flow at its end is an item of its own. */
static void take_flows(struct sea_perfetto_import *import, const struct event *event, uint32_t kind)
{
    struct sea_import_buffer *buffer = import->buffer;
    kind = kind ? kind : sea_writer_label(buffer->writer, "flow", NULL, NULL, 0);
    SEA_EACH_FIELD(field, event->message)
    {
        bool goes_on = field.number == FLOWS || field.number == OLD_FLOWS;
        if (!goes_on && field.number != LAST_FLOWS && field.number != OLD_LAST_FLOWS)
            continue;
        uint16_t flags = SEA_FLOW_IN | (goes_on ? SEA_FLOW_OUT | SEA_FLOW_MAY_START : SEA_FLOW_CLOSES);
        sea_array_clear(import->numbers);
        sea_append_numbers(&import->numbers, &field, field.number >= FLOWS ? SEA_WIRE_FIXED64 : SEA_WIRE_VARINT);
        SEA_EACH(id, import->numbers) {
            if (event->type == END && event->track->is_thread)
                sea_buffer_put(buffer, &(struct sea_item){ { event->ts, INT64_MIN },
                                                           .stack = event->track->stack,
                                                           .key = *id,
                                                           .label = kind,
                                                           .flags = flags | SEA_KEEPS_ORDER,
                                                           .type = SEA_ITEM_FLOW });
            else
                sea_buffer_flow_arg(buffer, *id, kind, flags);
        }
    }
}

/* Seatrace's export has some columns among the annotations. Returns the kind of the flows that end here, or 0. */
static uint32_t take_annotations(struct sea_perfetto_import *import, const struct event *event, struct sea_item *item)
{
    enum { STRING = 6, KEY = 10 };
    uint32_t flow_kind = 0;
    SEA_EACH_FIELD(field, event->message)
    {
        if (field.number != ANNOTATION)
            continue;
        sea_name_room key, text;
        unsigned ends = 0;
        if (field.bytes.size && *field.bytes.at >> 3 == KEY) {
            sea_field_text(sea_field_bytes(field.bytes, KEY), key);
            sea_field_text(sea_field_bytes(field.bytes, STRING), text);
            if (strcmp(key, "flow_kind") == 0 && *text && !strchr(text, ',')) {
                flow_kind = sea_writer_label(import->buffer->writer, text, NULL, NULL, 0);
                continue;
            }
            ends = strcmp(key, "incomplete") == 0 ? sea_incomplete_named(text) : 0;
        }
        item->flags |= (uint16_t)ends;
        if (!ends)
            sea_perfetto_take_annotation(import, field.bytes);
    }
    return flow_kind;
}

/* Seatrace's export draws a loss or a stall as a slice. */
static bool take_own_gap(struct sea_perfetto_import *import, const struct event *event)
{
    struct sea_json_import *state = &import->legacy;
    struct sea_import_buffer *buffer = import->buffer;
    sea_name_room name, domain;
    if (event->type == END && event->track->is_in_gap) {
        event->track->is_in_gap = false;
        state->gap.end_ts = event->ts;
        sea_buffer_gap(buffer, state->gap_ts, &state->gap);
        return true;
    }
    if (event->type != BEGIN || !(event->has & BIT(CATEGORY)) ||
        strcmp(domain_of(import, event, domain), "seatrace") != 0)
        return false;
    bool is_stall = strcmp(name_of(import, event, name), SEA_STALL_NAME) == 0;
    if (!is_stall && !sea_names_loss(name))
        return false;
    struct sea_value events = sea_buffer_find_arg(buffer, "events"), reason = sea_buffer_find_arg(buffer, "reason");
    struct sea_buffered_process *process = event->track->stack->process;
    state->gap = (struct sea_buffered_gap){ process->facts.pid ? process : NULL,
                                            .events = events.type == SEA_INT ? events.bits : SEA_UNKNOWN_COUNT,
                                            (int32_t)sea_buffer_find_arg(buffer, "tid").integer, is_stall };
    if (reason.type == SEA_TEXT)
        snprintf(state->gap.reason, sizeof(state->gap.reason), "%.*s", (int)reason.bytes, reason.text);
    state->gap_ts = event->ts;
    sea_array_clear(buffer->args);
    return event->track->is_in_gap = true;
}

static void put_on_track(struct sea_perfetto_import *import, const struct event *event, struct sea_item *item)
{
    struct sea_import_buffer *buffer = import->buffer;
    struct sea_perfetto_track *track = event->track;
    if (event->type == INSTANT) {
        bool is_on_thread = strcmp(track->stack->kind, "thread") == 0;
        item->type = SEA_ITEM_INSTANT;
        item->label = label_of(import, event,
                               is_on_thread                       ? "thread"
                               : track->stack->process->facts.pid ? "process"
                                                                  : "global");
        sea_buffer_put(buffer, item);
    } else if (track->is_thread) {
        item->flags |= event->type == END ? SEA_IS_END : 0;
        item->label = label_of(import, event, "task");
        sea_buffer_edge(buffer, item);
    } else if (!take_own_gap(import, event)) {
        item->type = event->type == BEGIN ? SEA_ITEM_SPAN_BEGIN : SEA_ITEM_SPAN_END;
        item->label = label_of(import, event, "overlapped");
        item->track = sea_buffer_track(buffer, track->stack->process, "overlapped", track->name, 0);
        item->key = sea_buffer_hash(1, &track->uuid, sizeof(track->uuid));
        item->flags |= SEA_ENDS_INNERMOST;
        sea_buffer_put(buffer, item);
    }
}

static void set_member(struct sea_json_event *event, enum sea_json_member member, const char *text)
{
    event->members[member] = sea_json_keep(event, text, strlen(text));
}

static void set_number(struct sea_json_event *event, enum sea_json_member member, uint64_t number)
{
    char text[24];
    snprintf(text, sizeof(text), "%" PRId64, (int64_t)number);
    set_member(event, member, text);
}

/* Chrome still writes some events with the phases and ids of its JSON. */
static void put_legacy(struct sea_perfetto_import *import, const struct event *event, struct sea_item *item)
{
    enum { PHASE = 2, SCOPE = 7, BINDS_ENCLOSING = 12, FLOW_DIRECTION, INSTANT_SCOPE, PID = 18, TID };
    static const uint8_t numbers[][2] = { { 3, SEA_MEMBER_dur },
                                          { 6, SEA_MEMBER_id },
                                          { 8, SEA_MEMBER_bind_id },
                                          { 10, SEA_MEMBER_local },
                                          { 11, SEA_MEMBER_global } };
    struct sea_json_event *json = &import->legacy.event;
    char phase = (char)sea_field_value(event->legacy, PHASE);
    if (!phase || phase == 'C' || !strchr(SEA_JSON_PHASES, phase)) {
        import->buffer->stats[SEA_STAT_UNSUPPORTED] += phase != 'M';
        sea_array_clear(import->buffer->args);
        return;
    }
    int32_t pid = (int32_t)sea_field_value(event->legacy, PID), tid = (int32_t)sea_field_value(event->legacy, TID);
    if (tid > 0)
        item->stack = sea_ftrace_thread(&import->kernel, tid, pid ? pid : item->stack->process->facts.pid, NULL);
    sea_name_room text;
    sea_json_start_event(json);
    if (*name_of(import, event, text))
        set_member(json, SEA_MEMBER_name, text);
    if (*domain_of(import, event, text))
        set_member(json, SEA_MEMBER_cat, text);
    for (size_t i = 0; i < SEA_COUNT(numbers); i++)
        if (sea_find_field(event->legacy, numbers[i][0]).number)
            set_number(json, numbers[i][1], sea_field_value(event->legacy, numbers[i][0]));
    set_member(json, SEA_MEMBER_scope, sea_field_text(sea_field_bytes(event->legacy, SCOPE), text));
    set_number(json, SEA_MEMBER_pid, (uint64_t)item->stack->process->facts.pid);
    set_number(json, SEA_MEMBER_flow_in, sea_field_value(event->legacy, FLOW_DIRECTION) & 1);
    set_number(json, SEA_MEMBER_flow_out, sea_field_value(event->legacy, FLOW_DIRECTION) & 2);
    set_member(json, SEA_MEMBER_bp, sea_field_value(event->legacy, BINDS_ENCLOSING) ? "e" : "");
    set_member(json, SEA_MEMBER_s, &"tgpt"[sea_field_value(event->legacy, INSTANT_SCOPE) & 3]);
    sea_json_take_placed(&import->legacy, item, phase);
}

void sea_perfetto_take_event(struct sea_perfetto_import *import, int64_t ts, struct sea_bytes message)
{
    struct event event = { message, .ts = ts };
    if (!parse(import, &event) || (event.type == COUNTER && event.value.type == SEA_NULL)) {
        import->buffer->stats[SEA_STAT_MALFORMED]++;
        return;
    }
    for (int are_real = 0; are_real <= 1; are_real++)
        if (event.has & BIT(are_real ? EXTRA_REAL_VALUES : EXTRA_VALUES))
            put_extra_counters(import, &event, are_real);
    if (event.type == COUNTER) {
        put_counter(import, event.ts, event.track_uuid, event.value);
        return;
    }
    struct sea_perfetto_track *track = event.track = sea_perfetto_track(import, event.track_uuid);
    struct sea_item item = { { event.ts }, .stack = track->stack };
    bool has_flows = event.has & (BIT(FLOWS) | BIT(LAST_FLOWS) | BIT(OLD_FLOWS) | BIT(OLD_LAST_FLOWS));
    if (event.type == END) {
        uint32_t flow_kind = arrlen(track->flow_kinds) ? arrpop(track->flow_kinds) : 0;
        if (has_flows)
            take_flows(import, &event, flow_kind);
    }
    uint32_t flow_kind = event.has & BIT(ANNOTATION) ? take_annotations(import, &event, &item) : 0;
    if (event.type == BEGIN && (flow_kind || arrlen(track->flow_kinds)))
        arrput(track->flow_kinds, flow_kind);
    if (event.type != END && has_flows)
        take_flows(import, &event, flow_kind);
    (event.type >= BEGIN && event.type <= INSTANT ? put_on_track : put_legacy)(import, &event, &item);
}
