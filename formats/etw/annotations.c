/* Providers whose events are ITT's tasks, markers and counters: Intel SEAPI's, and Seatrace's own mirror.
 *
 * SEAPI's events are on the track and at the ITT time that they carry. If the first one's is over a second from the
 * log's clock, all are shifted by that difference. A task's metadata, id and parent are arguments. Seatrace's events
 * are at the time of their logging. A time that the program gave is the argument Time of a slice or a marker, and is
 * not kept for a counter. */
#include "formats/etw/decoder_private.h"

#include "base/units.h"

static const struct sea_etw_guid seapi = {
    0x13863eeb, 0x81b3, 0x4f34, { 0x89, 0x62, 0xfa, 0xca, 0xfb, 0x23, 0x04, 0x75 }
};

static const char *extract_text(struct sea_etw_decoder *decoder, const char *key, const char *otherwise)
{
    struct sea_value value = sea_etw_extract(decoder, key);
    return value.type == SEA_TEXT && value.bytes ? value.text : otherwise;
}

/* The second of the pair whose first is the text; failing that, the second of the last pair, whose first is NULL. */
static const char *translate(const char *const pairs[][2], const char *text)
{
    while ((*pairs)[0] && strcmp((*pairs)[0], text) != 0)
        pairs++;
    return (*pairs)[1];
}

static bool tell_as(struct sea_etw_decoder *decoder, struct sea_etw_occurrence *it, enum sea_etw_item_type type,
                    const char *kind)
{
    const char *domain = extract_text(decoder, "Domain", ""), *name = extract_text(decoder, "Name", SEA_ETW_UNNAMED);
    it->item.type = type;
    it->item.kind = kind;
    it->item.name = sea_etw_name(decoder, kind, domain, name, strlen(name));
    return sea_etw_tell(decoder, it);
}

static bool tell_marker(struct sea_etw_decoder *decoder, struct sea_etw_occurrence *it)
{
    static const char *const scopes[][2] = {
        { "global", "global" }, { "process", "process" }, { "track_group", "process" },
        { "task", "task" },     { "marker", "marker" },   { NULL, "thread" },
    };
    return tell_as(decoder, it, SEA_ETW_INSTANT, translate(scopes, extract_text(decoder, "Scope", "")));
}

static bool tell_counter(struct sea_etw_decoder *decoder, struct sea_etw_occurrence *it)
{
    it->item.value = sea_etw_extract(decoder, "Value");
    return it->item.value.type >= SEA_INT && it->item.value.type <= SEA_REAL &&
           tell_as(decoder, it, SEA_ETW_COUNTER, "counter");
}

static bool tell_mirrored_pair(struct sea_etw_decoder *decoder, struct sea_etw_occurrence *it)
{
    static const char *const kinds[][2] = { { "region", "region" }, { "frame", "frame" }, { NULL, "overlapped" } };
    struct sea_etw_pair pair = { extract_text(decoder, "Domain", ""), extract_text(decoder, "Name", NULL),
                                 translate(kinds, extract_text(decoder, "Kind", "")), .is_within_process = true };
    if (!pair.name && it->event->opcode == SEA_ETW_START)
        pair.name = SEA_ETW_UNNAMED;
    it->hides_activity = true;
    /* These are for Windows Performance Analyzer, which pairs by them. */
    sea_etw_extract(decoder, "Depth");
    sea_etw_extract(decoder, "Key");
    if (sea_etw_tell_pair(decoder, it, &pair))
        return true;
    sea_etw_add(decoder, SEA_KEY_OWN_OPCODE, sea_int(it->event->opcode));
    const char *name = pair.name ? pair.name : SEA_ETW_UNNAMED;
    it->item.name = sea_etw_name(decoder, it->item.kind, pair.domain, name, strlen(name));
    return sea_etw_tell(decoder, it);
}

sea_etw_teller *sea_etw_mirror_teller(const struct sea_etw_type *type)
{
    if (strcmp(type->domain, "Seatrace") != 0)
        return NULL;
    if (type->slice_name)
        return strcmp(type->name, "Task") == 0 || strcmp(type->name, "Span") == 0 ? tell_mirrored_pair : NULL;
    return strcmp(type->name, "Marker") == 0 ? tell_marker : strcmp(type->name, "Counter") == 0 ? tell_counter : NULL;
}

/* SEAPI ends each event with the track that it belongs on and with ITT's time, by which tasks nest exactly, as the
 * times of their logging do not. That is the logger's clock, or else is tied to it by the first event. */
static void correct(struct sea_etw_decoder *decoder, struct sea_etw_occurrence *it)
{
    it->item.pid = (uint32_t)sea_etw_extract(decoder, "Pid").bits;
    it->item.tid = (uint32_t)sea_etw_extract(decoder, "Tid").bits;
    uint64_t itt_ns = sea_etw_extract(decoder, "Time").bits;
    if (!decoder->knows_seapi_lag) {
        uint64_t lag = (uint64_t)it->ts - itt_ns;
        decoder->seapi_lag_ns = lag + SEA_NS_PER_SECOND < 2 * SEA_NS_PER_SECOND ? 0 : lag;
        decoder->knows_seapi_lag = true;
    }
    it->ts = sea_clamp_time((int64_t)(itt_ns + decoder->seapi_lag_ns));
}

static void drop_if_zero(struct sea_etw_decoder *decoder, const char *key)
{
    struct sea_value id = sea_etw_find(decoder, key);
    if (id.type == SEA_TEXT ? !id.text[strspn(id.text, "0-")] : !id.bits)
        sea_etw_extract(decoder, key);
}

/* "key=value;key=value", in the decoder's own text. */
static void add_metadata(struct sea_etw_decoder *decoder, char *text)
{
    while (text && *text) {
        size_t length = strcspn(text, ";"), key_length = strcspn(text, ";=");
        char *next = text + length + (text[length] == ';');
        text[length] = '\0';
        struct sea_etw_field field = { sea_etw_key(decoder, text, key_length), 0,
                                       sea_text(text + SEA_MIN(key_length + 1, length)) };
        if (length)
            arrput(decoder->fields, field);
        text = next;
    }
}

static bool tell_seapi_task(struct sea_etw_decoder *decoder, struct sea_etw_occurrence *it)
{
    uint64_t duration = sea_etw_extract(decoder, "Duration").bits;
    if (duration >= SEA_MAX_TIME)
        return false;
    correct(decoder, it);
    it->item.end_ts = it->ts;
    it->ts = SEA_MAX(it->ts - (int64_t)duration, -SEA_MAX_TIME);
    drop_if_zero(decoder, "id");
    drop_if_zero(decoder, "parent");
    add_metadata(decoder, (char *)extract_text(decoder, "Meta", NULL));
    return tell_as(decoder, it, SEA_ETW_TASK, "task");
}

static bool tell_seapi_marker(struct sea_etw_decoder *decoder, struct sea_etw_occurrence *it)
{
    correct(decoder, it);
    drop_if_zero(decoder, "id");
    return tell_marker(decoder, it);
}

static bool tell_seapi_counter(struct sea_etw_decoder *decoder, struct sea_etw_occurrence *it)
{
    correct(decoder, it);
    return tell_counter(decoder, it);
}

static void add_slots(struct sea_etw_decoder *decoder, const struct sea_etw_row *rows, struct sea_etw_type *type)
{
    static const struct sea_etw_row first[] = { { "Domain", SEA_IN_ANSI }, { "Name", SEA_IN_ANSI }, { 0 } };
    static const struct sea_etw_row last[] = {
        { "Pid", SEA_IN_U64 }, { "Tid", SEA_IN_U64 }, { "Time", SEA_IN_U64 }, { 0 }
    };
    sea_etw_add_slots(decoder, first, 0, type);
    sea_etw_add_slots(decoder, rows, 0, type);
    sea_etw_add_slots(decoder, last, 0, type);
}

bool sea_etw_learn_seapi(struct sea_etw_decoder *decoder, const struct sea_etw_event *event, struct sea_etw_type *type)
{
    static const struct layout {
        uint16_t id;
        sea_etw_teller *tell;
        struct sea_etw_row rows[5];
    } layouts[] = {
        { 1,
          tell_seapi_task,
          { { "id", SEA_IN_GUID }, { "parent", SEA_IN_GUID }, { "Meta", SEA_IN_ANSI }, { "Duration", SEA_IN_U64 } } },
        { 5, tell_seapi_marker, { { "id", SEA_IN_U64 }, { "Scope", SEA_IN_ANSI } } },
        { 6, tell_seapi_counter, { { "Value", SEA_IN_DOUBLE } } },
    };
    if (!sea_etw_is_same(&event->provider, &seapi))
        return false;
    type->domain = "IntelSEAPI";
    for (const struct layout *layout = layouts; layout < layouts + SEA_COUNT(layouts); layout++) {
        if (layout->id == event->id && !event->version) {
            add_slots(decoder, layout->rows, type);
            type->tell = layout->tell;
        }
    }
    return true;
}
