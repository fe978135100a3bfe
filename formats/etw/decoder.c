/* Finds an event's type, which is worked out once, and keeps whole what has no known layout. */
#include "formats/etw/classes.h"
#include "formats/etw/decoder_private.h"

#include <stdio.h>

struct type_key {
    struct sea_etw_guid provider;
    uint32_t schema_bytes;
    uint16_t id;
    uint8_t opcode, version, is_classic, is_text, unused[2];
};

struct sea_etw_decoder *sea_etw_decoder_new(struct sea_etw_clock clock, const struct sea_etw_sink *sink, void *context)
{
#define AS_TEXT(id, text) text,
    static const char *const keys[] = { SEA_ETW_KEYS(AS_TEXT) };
    struct sea_etw_decoder *decoder = SEA_NEW(struct sea_etw_decoder);
    decoder->clock = clock;
    decoder->sink = sink;
    decoder->context = context;
    for (size_t i = 0; i < SEA_KEY_COUNT; i++)
        decoder->keys[i] = sea_etw_key(decoder, keys[i], strlen(keys[i]));
    return decoder;
}

void sea_etw_decoder_free(struct sea_etw_decoder *decoder)
{
    for (struct sea_etw_type *type = sea_map_first(&decoder->types); type; type = sea_map_next(type))
        arrfree(type->slots);
    sea_etw_free_slices(decoder);
    sea_map_clear(&decoder->types);
    sea_map_clear(&decoder->names);
    sea_map_clear(&decoder->new_threads);
    arrfree(decoder->map_key);
    arrfree(decoder->fields);
    arrfree(decoder->text);
    free(decoder);
}

/* Returns its offset. */
static size_t append_text(char **array, const char *text, size_t bytes)
{
    size_t offset = arrlenu(*array);
    sea_append(array, text, SEA_MIN(bytes, SEA_ETW_MAX_NAME_BYTES));
    arrput(*array, '\0');
    return offset;
}

struct sea_etw_name *sea_etw_name(struct sea_etw_decoder *decoder, const char *kind, const char *domain,
                                  const char *text, size_t bytes)
{
    char **key = &decoder->map_key;
    sea_array_clear(*key);
    append_text(key, kind, kind ? strlen(kind) : 0);
    size_t domain_at = append_text(key, domain, domain ? strlen(domain) : 0), text_at = append_text(key, text, bytes);
    struct sea_etw_name *name = sea_map_find_or_add(&decoder->names, *key, arrlenu(*key), sizeof(*name));
    if (!name->text) {
        const char *kept = sea_map_key(name);
        *name = (struct sea_etw_name){ domain ? kept + domain_at : NULL, kept + text_at };
    }
    return name;
}

static void add_guid(struct sea_etw_decoder *decoder, enum sea_etw_key key, const struct sea_etw_guid *guid, char *text)
{
    if (sea_etw_is_zero(guid))
        return;
    sea_etw_print_guid(text, guid);
    sea_etw_add(decoder, key, sea_text(text));
}

bool sea_etw_tell(struct sea_etw_decoder *decoder, struct sea_etw_occurrence *it)
{
    const struct sea_etw_event *event = it->event;
    char activity[SEA_ETW_GUID_TEXT_BYTES], related[SEA_ETW_GUID_TEXT_BYTES];
    if (!it->hides_activity)
        add_guid(decoder, SEA_KEY_ACTIVITY, &event->activity, activity);
    add_guid(decoder, SEA_KEY_RELATED_ACTIVITY, &event->related_activity, related);
    struct sea_cursor stack = sea_cursor_of(event->stack);
    for (uint32_t frame = 1; sea_cursor_left(&stack) && sea_cursor_left(&stack) >= event->frame_bytes; frame++) {
        sea_etw_add(decoder, SEA_KEY_STACK, sea_etw_unsigned(sea_get_number(&stack, event->frame_bytes)));
        arrlast(decoder->fields).element = frame;
    }
    it->item.fields = decoder->fields;
    it->item.field_count = arrlenu(decoder->fields);
    decoder->sink->item(decoder->context, it->ts, &it->item);
    return true;
}

static const char *keep(struct sea_etw_decoder *decoder, const char *text, size_t bytes)
{
    return sea_etw_key(decoder, text, bytes)->text;
}

static void learn(struct sea_etw_decoder *decoder, const struct sea_etw_event *event, struct sea_etw_type *type)
{
    char text[SEA_ETW_GUID_TEXT_BYTES];
    sea_etw_print_guid(text, &event->provider);
    type->provider = type->domain = keep(decoder, text, strlen(text));
    struct sea_cursor traits = sea_cursor_of(event->traits);
    sea_get_bytes(&traits, 2);
    struct sea_bytes provider = sea_etw_string(&traits, 1);
    if (provider.size)
        type->domain = keep(decoder, (const char *)provider.at, provider.size);
    snprintf(text, sizeof(text), "%s %d", event->is_classic ? "opcode" : "event",
             event->is_classic ? event->opcode : event->id);
    type->name = keep(decoder, text, strlen(text));

    if (!sea_etw_learn_kernel(decoder, event, type) && !sea_etw_learn_schema(decoder, event, type) &&
        !sea_etw_learn_seapi(decoder, event, type) && event->is_text) {
        arrput(type->slots, ((struct sea_etw_slot){ sea_etw_key(decoder, "text", strlen("text")), SEA_IN_UTF16 }));
        type->tell = sea_etw_tell;
    }
    type->plain = sea_etw_name(decoder, type->is_kernels ? SEA_KERNEL_TRACK : "thread", type->domain, type->name,
                               strlen(type->name));
}

static const struct sea_etw_type *type_of(struct sea_etw_decoder *decoder, const struct sea_etw_event *event)
{
    struct type_key key = { event->provider, (uint32_t)event->schema.size,
                            event->id,       event->opcode,
                            event->version,  event->is_classic,
                            event->is_text };
    sea_array_clear(decoder->map_key);
    sea_append(&decoder->map_key, &key, sizeof(key));
    sea_append(&decoder->map_key, event->schema.at, event->schema.size);
    sea_append(&decoder->map_key, event->traits.at, event->traits.size);
    struct sea_etw_type *type =
        sea_map_find_or_add(&decoder->types, decoder->map_key, arrlenu(decoder->map_key), sizeof(*type));
    if (!type->plain)
        learn(decoder, event, type);
    return type;
}

static bool read_payload(struct sea_etw_decoder *decoder, const struct sea_etw_occurrence *it)
{
    const struct sea_etw_event *event = it->event;
    struct sea_cursor in = sea_cursor_of(event->payload);
    if (it->type->may_be_wider && event->pointer_bytes == 4) {
        if (sea_etw_read_fields(decoder, it->type->slots, &in, 4) && !sea_cursor_left(&in))
            return true;
        in = sea_cursor_of(event->payload);
        if (sea_etw_read_fields(decoder, it->type->slots, &in, 8) && !sea_cursor_left(&in))
            return true;
        in = sea_cursor_of(event->payload);
    }
    if (!sea_etw_read_fields(decoder, it->type->slots, &in, event->pointer_bytes == 4 ? 4 : 8))
        return false;
    if (sea_cursor_left(&in))
        sea_etw_add(decoder, SEA_KEY_REST, sea_etw_blob(sea_get_bytes(&in, sea_cursor_left(&in))));
    return true;
}

static void tell_unknown(struct sea_etw_decoder *decoder, struct sea_etw_occurrence *it)
{
    const struct sea_etw_event *event = it->event;
    sea_array_clear(decoder->fields);
    sea_etw_add(decoder, SEA_KEY_PROVIDER, sea_text(it->type->provider));
    sea_etw_add(decoder, SEA_KEY_ID, sea_int(event->is_classic ? event->opcode : event->id));
    sea_etw_add(decoder, SEA_KEY_VERSION, sea_int(event->version));
    sea_etw_add_unless_zero(decoder, SEA_KEY_OPCODE, event->is_classic ? 0 : event->opcode);
    sea_etw_add_unless_zero(decoder, SEA_KEY_TASK, event->task);
    sea_etw_add_unless_zero(decoder, SEA_KEY_LEVEL, event->level);
    sea_etw_add_unless_zero(decoder, SEA_KEY_KEYWORD, event->keyword);
    if (event->schema.size)
        sea_etw_add(decoder, SEA_KEY_SCHEMA, sea_etw_blob(event->schema));
    sea_etw_add(decoder, SEA_KEY_PAYLOAD, sea_etw_blob(event->payload));
    sea_etw_tell(decoder, it);
}

bool sea_etw_decode(struct sea_etw_decoder *decoder, const struct sea_etw_event *event)
{
    int64_t ts = sea_etw_ns(&decoder->clock, event->ticks);
    if (sea_etw_is_of(event, SEA_ETW_THREAD) && sea_etw_schedule(decoder, event, ts))
        return true;
    const struct sea_etw_type *type = type_of(decoder, event);
    uint16_t cpu = event->cpu % SEA_MAX_CPUS;
    /* The events that describe images in a merged log have the image's pid: beside no tid, or, if it is a driver's 0,
     * beside the tid of a thread that is another process's. */
    uint32_t tid = event->tid != SEA_ETW_NO_ID ? event->tid : event->pid == SEA_ETW_NO_ID ? decoder->running[cpu] : 0;
    const struct sea_etw_item plain = {
        type->is_kernels ? SEA_ETW_TRACEPOINT : SEA_ETW_INSTANT,
        type->plain,
        type->is_kernels ? SEA_KERNEL_TRACK : "thread",
        tid && !event->pid ? SEA_ETW_NO_ID : event->pid,
        tid,
        cpu,
    };
    struct sea_etw_occurrence it = { event, type, ts, plain };
    if (type->tell && read_payload(decoder, &it) && type->tell(decoder, &it))
        return true;
    it = (struct sea_etw_occurrence){ event, type, ts, plain };
    tell_unknown(decoder, &it);
    return !type->tell && !type->is_malformed;
}
