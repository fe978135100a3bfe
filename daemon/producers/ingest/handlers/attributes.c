/* A thread's attributes, as its records tell them. They become arguments of its tasks: of the outermost one that
 * begins under a value, since what is inside a task inherits its arguments. */
#include "daemon/producers/ingest/private.h"

enum { UNSTAMPED = UINT32_MAX };

struct sea_attribute {
    uint32_t key;
    uint32_t stamped_at;       /* the depth of the task that last got this value */
    uint32_t first_stamped_at; /* of the outermost one that got any */
    struct sea_value value;    /* owns its bytes */
};

static bool has_bytes(const struct sea_value *value)
{
    return value->type == SEA_TEXT || value->type == SEA_BLOB;
}

static void change(struct sea_attribute *attribute, struct sea_value value)
{
    if (has_bytes(&attribute->value))
        free((char *)attribute->value.text);
    if (has_bytes(&value))
        value.text = memcpy(sea_realloc(NULL, value.bytes + 1), value.text, value.bytes);
    attribute->value = value;
    attribute->stamped_at = UNSTAMPED;
}

static struct sea_value value_of(const struct sea_record *record)
{
    if (!(record->fields & (SEA_FIELD_VALUE | SEA_FIELD_DATA)))
        return (struct sea_value){ SEA_NULL };
    return sea_wire_value(record->variant, record->value, record->data,
                          SEA_MIN(record->data_bytes, (uint32_t)SEA_MAX_ATTRIBUTE_BYTES));
}

void sea_attributes_take(struct sea_tap *tap, struct sea_strand *strand, const struct sea_record *record)
{
    if (!(tap->sink->filter.groups & SEA_GROUP_BIT(SEA_GROUP_METADATA)))
        return;
    uint32_t key = sea_tap_label(tap, record->label, SEA_KIND_KEY);
    SEA_EACH(attribute, strand->attributes) {
        if (attribute->key == key) {
            change(attribute, value_of(record));
            return;
        }
    }
    if (arrlenu(strand->attributes) == SEA_MAX_ATTRIBUTES) {
        sea_tap_diagnose(tap, "too_many_open", 1);
        return;
    }
    arrput(strand->attributes, ((struct sea_attribute){ key, UNSTAMPED, UNSTAMPED }));
    change(&arrlast(strand->attributes), value_of(record));
}

static void put(struct sea_strand *strand, int64_t event_id, uint32_t key, struct sea_value value)
{
    sea_track_add_note(strand->line.track, event_id, &(struct sea_note){ SEA_NOTE_ARG, key, .value = value });
}

void sea_on_attribute(struct sea_tap *tap, struct sea_call *call)
{
    const struct sea_record *record = &call->record;
    if (record->variant & SEA_ATTRIBUTE_IS_QUIET) {
        tap->ledger.stored--;
        tap->ledger.filtered++;
        return;
    }
    int64_t id = sea_track_instant(call->line->track, call->ts, sea_tap_label(tap, record->label, SEA_KIND_ATTRIBUTE));
    put(call->strand, id, sea_tap_label(tap, record->label, SEA_KIND_KEY), value_of(record));
}

void sea_on_snapshot(struct sea_tap *tap, struct sea_call *call)
{
    call->line->last_marker =
        sea_track_instant(call->line->track, call->ts, sea_tap_label(tap, call->record.label, SEA_KIND_SNAPSHOT));
    SEA_EACH(attribute, call->strand->attributes)
        if (attribute->value.type != SEA_NULL)
            put(call->strand, call->line->last_marker, attribute->key, attribute->value);
}

/* A new task at some depth means that all earlier ones at that depth and beyond have ended. */
void sea_attributes_stamp(struct sea_strand *strand, int64_t task_id)
{
    uint32_t depth = sea_track_depth(strand->line.track);
    size_t kept = 0;
    SEA_EACH(attribute, strand->attributes) {
        if (attribute->first_stamped_at >= depth && attribute->value.type == SEA_NULL)
            continue;
        attribute->first_stamped_at = SEA_MIN(attribute->first_stamped_at, depth);
        if (attribute->stamped_at >= depth) {
            put(strand, task_id, attribute->key, attribute->value);
            attribute->stamped_at = depth;
        }
        strand->attributes[kept++] = *attribute;
    }
    arrsetlen(strand->attributes, kept);
    if (!kept)
        arrfree(strand->attributes);
}

const uint64_t *sea_attributes_next_stamp(const struct sea_strand *strand, const uint64_t *at, const uint64_t *end)
{
    int64_t depth = sea_track_depth(strand->line.track), stamped_at = 0;
    SEA_EACH(attribute, strand->attributes)
        stamped_at = SEA_MAX(stamped_at, attribute->stamped_at);
    for (; at < end && (*at & SEA_TAG_MASK) && !(*at & SEA_TAG_BEGIN && depth < stamped_at); at++)
        depth += *at & SEA_TAG_BEGIN ? 1 : -1;
    return at;
}

void sea_attributes_unset(struct sea_strand *strand)
{
    SEA_EACH(attribute, strand->attributes)
        change(attribute, (struct sea_value){ SEA_NULL });
}

void sea_attributes_release(struct sea_strand *strand)
{
    sea_attributes_unset(strand);
    arrfree(strand->attributes);
}

void sea_tap_add_fact(struct sea_tap *tap, const struct sea_definition *definition)
{
    const struct sea_fact_definition *fact = (const void *)(definition + 1);
    const char *key = sea_tap_defined(tap, SEA_DEFINE_STRING, fact->key ? fact->key : fact->attribute);
    if (!key || !(tap->sink->filter.groups & SEA_GROUP_BIT(SEA_GROUP_METADATA)))
        return;
    uint32_t label = sea_tap_label(tap, sea_label(0, fact->attribute), fact->key ? SEA_KIND_METADATA : SEA_KIND_RUN);
    uint32_t bytes = SEA_MIN(definition->bytes - (uint32_t)sizeof(*fact), (uint32_t)SEA_MAX_TEXT_BYTES);
    sea_tap_add_arg(tap, sea_track_instant(sea_tap_own_line(tap)->track, tap->accounted_ts, label), key,
                    sea_wire_value(fact->variant, fact->value, fact + 1, bytes));
}
