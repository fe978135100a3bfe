#include "daemon/producers/ingest/handlers/attributes.h"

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

void sea_attributes_take(struct sea_ingest_ctx *ctx, struct sea_traced_thread *thread, const struct sea_record *record)
{
    if (!sea_ingest_wants_group(ctx, SEA_GROUP_METADATA))
        return;
    uint32_t key = sea_ingest_label(ctx, record->label, SEA_KIND_LASTING_KEY);
    SEA_EACH(attribute, thread->attributes) {
        if (attribute->key == key) {
            change(attribute, value_of(record));
            return;
        }
    }
    if (arrlenu(thread->attributes) == SEA_MAX_ATTRIBUTES) {
        sea_ingest_diagnose(ctx, "too_many_open", 1);
        return;
    }
    arrput(thread->attributes, ((struct sea_attribute){ key, UNSTAMPED, UNSTAMPED }));
    change(&arrlast(thread->attributes), value_of(record));
}

static void put(struct sea_traced_thread *thread, int64_t event_id, uint32_t key, struct sea_value value)
{
    sea_track_add_annotation(thread->slice_stack.track, event_id,
                             &(struct sea_annotation){ SEA_ANNOTATION_ARG, key, .value = value });
}

void sea_on_ATTRIBUTE(struct sea_ingest_ctx *ctx, struct sea_call *call)
{
    const struct sea_record *record = &call->record;
    if (record->variant & SEA_ATTRIBUTE_IS_QUIET) {
        ctx->ledger.stored--;
        ctx->ledger.filtered++;
        return;
    }
    int64_t id = sea_ingest_add_instant(ctx, call, SEA_KIND_ATTRIBUTE);
    put(call->thread, id, sea_ingest_label(ctx, record->label, SEA_KIND_LASTING_KEY), value_of(record));
}

void sea_on_SNAPSHOT(struct sea_ingest_ctx *ctx, struct sea_call *call)
{
    call->slice_stack->last_marker = sea_ingest_add_instant(ctx, call, SEA_KIND_SNAPSHOT);
    SEA_EACH(attribute, call->thread->attributes)
        if (attribute->value.type != SEA_NULL)
            put(call->thread, call->slice_stack->last_marker, attribute->key, attribute->value);
}

/* A new task at some depth means that all earlier ones at that depth and beyond have ended. */
void sea_attributes_stamp(struct sea_traced_thread *thread, int64_t task_id)
{
    uint32_t depth = sea_track_depth(thread->slice_stack.track);
    size_t kept = 0;
    SEA_EACH(attribute, thread->attributes) {
        if (attribute->first_stamped_at >= depth && attribute->value.type == SEA_NULL)
            continue;
        attribute->first_stamped_at = SEA_MIN(attribute->first_stamped_at, depth);
        if (attribute->stamped_at >= depth) {
            put(thread, task_id, attribute->key, attribute->value);
            attribute->stamped_at = depth;
        }
        thread->attributes[kept++] = *attribute;
    }
    arrsetlen(thread->attributes, kept);
    if (!kept)
        arrfree(thread->attributes);
}

const uint64_t *sea_attributes_next_stamp(const struct sea_traced_thread *thread, const uint64_t *at,
                                          const uint64_t *end)
{
    int64_t depth = sea_track_depth(thread->slice_stack.track), stamped_at = 0;
    SEA_EACH(attribute, thread->attributes)
        stamped_at = SEA_MAX(stamped_at, attribute->stamped_at);
    for (; at < end && (*at & SEA_TAG_MASK) && !(*at & SEA_TAG_BEGIN && depth < stamped_at); at++)
        depth += *at & SEA_TAG_BEGIN ? 1 : -1;
    return at;
}

void sea_attributes_unset(struct sea_traced_thread *thread)
{
    SEA_EACH(attribute, thread->attributes)
        change(attribute, (struct sea_value){ SEA_NULL });
}

void sea_attributes_release(struct sea_traced_thread *thread)
{
    sea_attributes_unset(thread);
    arrfree(thread->attributes);
}
