/* Attributes: named values of a thread or of the process, which hold until they are changed. */
#include "client/collector/native/native.h"

/* A fact reaches every session, however late, but its definition is never freed. */
enum { MAX_FACTS = 64, ALL_PROPERTIES = SEA_PER_PROCESS | SEA_QUIET | SEA_HIDDEN };

_Static_assert(sizeof(sea_attribute) <= SEA_OBJECT_BYTES, "it lives in its entry");

sea_attribute *sea_attribute_find(const char *name)
{
    if (!name || !sea_native_is_ready())
        return NULL;
    struct sea_entry *entry = sea_find_entry(SEA_PRIVATE_ATTRIBUTE, name, strnlen(name, SEA_MAX_TEXT_BYTES));
    return entry ? sea_object_of(entry) : NULL;
}

static sea_attribute draft; /* the process lock guards it */

static void build(struct sea_entry *entry)
{
    draft.name = entry->bytes;
    sea_attribute_store_enrol(memcpy(sea_object_of(entry), &draft, sizeof(draft)));
}

static sea_attribute *add(const char *name, sea_type type, unsigned properties)
{
    uint64_t label = sea_native_defined_label(name);
    if (!name || !label)
        return NULL;
    bool is_quick = !sea_type_has_bytes(type) && !(properties & (SEA_PER_PROCESS | SEA_HIDDEN));
    size_t length = strnlen(name, SEA_MAX_TEXT_BYTES);
    struct sea_critical_section section;
    sea_lock(&section);
    draft = (sea_attribute){
        label, NULL,       is_quick ? type : UINT32_MAX,
        type,  properties, .variant = sea_wire_variant(type) | (properties & SEA_QUIET ? SEA_ATTRIBUTE_IS_QUIET : 0)
    };
    struct sea_entry *entry = sea_attribute_count() < SEA_MAX_ATTRIBUTES
                                  ? sea_intern_locked(SEA_PRIVATE_ATTRIBUTE, name, length, build)
                                  : sea_find_entry(SEA_PRIVATE_ATTRIBUTE, name, length);
    sea_unlock(&section);
    if (!entry)
        sea_native_refuse(SEA_ERROR_LIMIT);
    return entry ? sea_object_of(entry) : NULL;
}

sea_attribute *sea_attribute_create(const char *name, sea_type type, unsigned properties)
{
    if (type >= SEA_TYPE_BOOL && type <= SEA_TYPE_BLOB && !(properties & ~(unsigned)ALL_PROPERTIES)) {
        sea_attribute *attribute = sea_attribute_find(name);
        if (!attribute)
            attribute = add(name, type, properties);
        if (!attribute || (attribute->type == type && attribute->properties == properties))
            return attribute;
    }
    sea_native_refuse(SEA_ERROR_TYPE);
    return NULL;
}

const char *sea_attribute_name(const sea_attribute *attribute)
{
    return attribute ? attribute->name : NULL;
}

sea_type sea_attribute_type(const sea_attribute *attribute)
{
    return attribute ? (sea_type)attribute->type : SEA_TYPE_NONE;
}

unsigned sea_attribute_properties(const sea_attribute *attribute)
{
    return attribute ? attribute->properties : 0;
}

static bool define_fact(sea_attribute *attribute, uint32_t key, sea_variant value)
{
    struct sea_fact_definition fact = { sea_type_has_bytes(value.type) ? 0 : value.as.u,
                                        sea_label_name(attribute->label), key, sea_wire_variant(value.type) };
    struct sea_critical_section section;
    sea_lock(&section);
    bool is_defined =
        attribute->facts < MAX_FACTS && sea_define(SEA_DEFINE_FACT, &fact, sizeof(fact), value.as.blob, value.size);
    attribute->facts += is_defined;
    sea_unlock(&section);
    return is_defined;
}

sea_status sea_attribute_describe(sea_attribute *attribute, const char *key, sea_variant value)
{
    if (!attribute || !key)
        return sea_native_refuse(SEA_ERROR_NULL);
    sea_status status = sea_native_check(&value, SEA_MAX_TEXT_BYTES);
    if (status != SEA_OK || (attribute->properties & SEA_HIDDEN))
        return status;
    return define_fact(attribute, sea_text_id(SEA_DEFINE_STRING, key), value) ? SEA_OK
                                                                              : sea_native_refuse(SEA_ERROR_LIMIT);
}

/* Every thread restates its attributes before its next event, so each has the change in its own order of events. */
static sea_status change_in_process(const sea_attribute *attribute, enum sea_attribute_change change, sea_variant value)
{
    struct sea_critical_section section;
    sea_lock(&section);
    sea_status status = sea_attribute_store_change(sea_process_attributes(), attribute->index, change, value);
    if (!(attribute->properties & SEA_HIDDEN))
        sea_process_announce_change();
    sea_unlock(&section);
    return status;
}

static void write_change(struct sea_thread *thread, const sea_attribute *attribute)
{
    if (!(thread->groups & SEA_GROUP_BIT(SEA_GROUP_METADATA)) || (attribute->properties & SEA_HIDDEN))
        return;
    struct sea_cell cell;
    struct sea_record record = { SEA_RECORD_ATTRIBUTE, attribute->variant, .label = attribute->label };
    sea_put_value(&record, sea_attribute_store_read(thread, attribute, &cell));
    sea_ring_write(thread, &record);
}

__attribute__((noinline)) static sea_status change_slowly(const sea_attribute *attribute, sea_variant value,
                                                          enum sea_attribute_change change)
{
    if (!attribute)
        return sea_native_refuse(SEA_ERROR_NULL);
    sea_status status = change == SEA_CHANGE_END        ? SEA_OK
                        : value.type != attribute->type ? sea_native_refuse(SEA_ERROR_TYPE)
                                                        : sea_native_check(&value, SEA_MAX_ATTRIBUTE_BYTES);
    if (status != SEA_OK)
        return status;
    struct sea_thread *thread = sea_enter();
    if (!thread)
        return SEA_ERROR_BUSY;
    if (thread->is_inner) { /* the call that it has interrupted may be changing the same value */
        sea_thread_tally(thread, SEA_TALLY_REENTERED);
        sea_leave(thread);
        return SEA_ERROR_BUSY;
    }
    status = attribute->properties & SEA_PER_PROCESS
                 ? change_in_process(attribute, change, value)
                 : sea_attribute_store_change(sea_attribute_store_of(thread), attribute->index, change, value);
    if (status == SEA_OK)
        write_change(thread, attribute);
    sea_leave(thread);
    return status == SEA_OK ? SEA_OK : sea_native_refuse(status);
}

/* Does all that the common case needs, and calls nothing. False means that nothing was done. */
SEA_INLINE bool try_set(struct sea_thread *thread, const sea_attribute *attribute, sea_variant value)
{
    const struct sea_record record = { SEA_RECORD_ATTRIBUTE, attribute->variant, SEA_FIELD_VALUE,
                                       .label = attribute->label, .value = value.as.u };
    if (sea_unlikely(!thread->store) || sea_unlikely(!sea_is_current(thread)))
        return false;
    if (sea_likely(sea_ring_has_room(thread, sea_record_words(&record))) &&
        sea_likely(thread->groups & SEA_GROUP_BIT(SEA_GROUP_METADATA))) {
        uint64_t delta = sea_cycles() - thread->last_ticks;
        if (sea_unlikely(delta > SEA_MAX_DELTA))
            return false;
        sea_ring_commit(thread, sea_record_encode(thread->cursor, &record, delta), delta);
    } else if (!thread->begins_quietly) {
        return false;
    }
    struct sea_attribute_slot *place = &thread->store->places[attribute->index];
    struct sea_cell *cell = sea_attribute_draft(place);
    cell->type = value.type;
    cell->bits = value.as.u;
    sea_attribute_publish(place);
    return true;
}

sea_status sea_attribute_set(sea_attribute *attribute, sea_variant value)
{
    bool is_quick = sea_likely(attribute) && sea_likely(attribute->quick_type == value.type) &&
                    sea_likely(value.type != UINT32_MAX);
    struct sea_thread *thread = is_quick ? sea_claim_briefly() : NULL;
    if (sea_likely(thread)) {
        bool done = try_set(thread, attribute, value);
        sea_leave_briefly(thread);
        if (sea_likely(done))
            return SEA_OK;
    }
    return change_slowly(attribute, value, SEA_CHANGE_SET);
}

sea_status sea_attribute_begin(sea_attribute *attribute, sea_variant value)
{
    return change_slowly(attribute, value, SEA_CHANGE_BEGIN);
}

sea_status sea_attribute_end(sea_attribute *attribute)
{
    return change_slowly(attribute, (sea_variant){ SEA_TYPE_NONE }, SEA_CHANGE_END);
}

sea_status sea_attribute_get(const sea_attribute *attribute, sea_variant *value, void *buffer, size_t size)
{
    if (!attribute || !value)
        return SEA_ERROR_NULL;
    struct sea_cell cell;
    sea_variant found = sea_attribute_store_read(sea_tls.owned, attribute, &cell);
    *value = (sea_variant){ SEA_TYPE_NONE };
    if (sea_type_has_bytes(found.type)) {
        size_t needed = found.size + (found.type == SEA_TYPE_STRING);
        if (!buffer || size < needed)
            return SEA_ERROR_SPACE;
        found.as.blob = memcpy(buffer, cell.bytes, needed);
    }
    *value = found;
    return found.type == SEA_TYPE_NONE ? SEA_ERROR_NOT_FOUND : SEA_OK;
}

sea_status sea_global(const char *name, sea_variant value)
{
    sea_status status = name ? sea_native_check(&value, SEA_MAX_TEXT_BYTES) : sea_native_refuse(SEA_ERROR_NULL);
    if (status != SEA_OK)
        return status;
    sea_attribute *attribute = sea_attribute_create(name, (sea_type)value.type, SEA_PER_PROCESS | SEA_QUIET);
    if (!attribute)
        return sea_attribute_find(name) ? SEA_ERROR_TYPE : SEA_ERROR_LIMIT;
    return define_fact(attribute, 0, value) ? sea_attribute_set(attribute, value) : sea_native_refuse(SEA_ERROR_LIMIT);
}
