#include "client/collector/core/attribute_store.h"

static const sea_attribute *attributes[SEA_MAX_ATTRIBUTES];
static _Atomic uint32_t attribute_count;
static struct sea_attribute_store *_Atomic process_store;
static bool measures_cpu;

uint32_t sea_attribute_count(void)
{
    /* Pairs with the store in sea_attribute_store_enrol(), which publishes the attribute. */
    return atomic_load_explicit(&attribute_count, memory_order_acquire);
}

const sea_attribute *sea_attribute_at(uint32_t index)
{
    return attributes[index];
}

void sea_attribute_store_enrol(sea_attribute *attribute)
{
    attributes[attribute->index = attribute_count] = attribute;
    attribute_count++;
}

static sea_variant value_in(const struct sea_cell *cell)
{
    sea_variant value = { cell->type, 0, { .u = cell->bits } };
    if (sea_type_has_bytes(cell->type)) {
        value.size = cell->size;
        value.as.blob = cell->bytes;
    }
    return value;
}

static void fill(struct sea_cell *cell, sea_variant value)
{
    cell->type = value.type;
    cell->size = value.size % SEA_MAX_VALUE_SIZE; /* a reader may have met a writer, and finds that out later */
    cell->bits = value.as.u;
    if (sea_type_has_bytes(value.type)) {
        memcpy(cell->bytes, value.as.blob, cell->size);
        cell->bytes[cell->size] = '\0';
    }
}

sea_variant sea_attribute_store_read(const struct sea_thread *thread, const sea_attribute *attribute,
                                     struct sea_cell *cell)
{
    struct sea_attribute_store *store = attribute->properties & SEA_PER_PROCESS ? process_store
                                        : thread                                ? thread->store
                                                                                : NULL;
    if (!store)
        return (sea_variant){ SEA_TYPE_NONE };
    struct sea_attribute_slot *place = &store->places[attribute->index];
    uint32_t version;
    do {
        version = atomic_load_explicit(&place->version, memory_order_acquire);
        fill(cell, value_in(&place->cells[version & 1]));
        atomic_thread_fence(memory_order_acquire);
    } while (version != atomic_load_explicit(&place->version, memory_order_relaxed));
    return value_in(cell);
}

void sea_put_value(struct sea_record *record, sea_variant value)
{
    record->variant |= sea_wire_variant(value.type);
    if (sea_type_has_bytes(value.type)) {
        record->fields |= SEA_FIELD_DATA;
        record->data = value.as.blob;
        record->data_bytes = value.size;
    } else if (value.type != SEA_TYPE_NONE) {
        record->fields |= SEA_FIELD_VALUE;
        record->value = value.as.u;
    }
}

bool sea_attribute_store_restate(const struct sea_thread *thread, uint32_t *next, struct sea_cell *cell,
                                 struct sea_record *record)
{
    while (*next < sea_attribute_count() && (thread->groups & SEA_GROUP_BIT(SEA_GROUP_METADATA))) {
        const sea_attribute *attribute = attributes[(*next)++];
        sea_variant value = sea_attribute_store_read(thread, attribute, cell);
        if (value.type == SEA_TYPE_NONE || (attribute->properties & SEA_HIDDEN))
            continue;
        *record = (struct sea_record){ SEA_RECORD_RESTATED, attribute->variant, .label = attribute->label };
        sea_put_value(record, value);
        return true;
    }
    return false;
}

struct sea_attribute_store *sea_attribute_store_of(struct sea_thread *thread)
{
    if (!thread->store) {
        struct sea_critical_section section;
        sea_lock(&section);
        thread->store = sea_allocate(sizeof(*thread->store));
        sea_unlock(&section);
    }
    return thread->store;
}

struct sea_attribute_store *sea_process_attributes(void)
{
    if (!process_store)
        process_store = sea_allocate(sizeof(*process_store));
    return process_store;
}

void sea_attribute_store_clear(struct sea_attribute_store *store)
{
    if (!store)
        return;
    memset(store->places, 0, attribute_count * sizeof(*store->places));
    store->saved_count = store->first_free = 0;
}

void sea_attribute_store_refresh(struct sea_thread *thread)
{
    if (thread->store && thread->measures_cpu != measures_cpu)
        memset(thread->store->cpu_at_begin, 0, sizeof(thread->store->cpu_at_begin));
    thread->measures_cpu = measures_cpu;
}

void sea_attribute_store_measure_cpu(bool on)
{
    measures_cpu = on;
    sea_process_announce_change();
}

static bool save(struct sea_attribute_store *store, struct sea_attribute_slot *place)
{
    if (place->unsaved || (!store->first_free && store->saved_count == SEA_MAX_SAVED)) {
        place->unsaved++;
        return false;
    }
    uint32_t number = store->first_free ? store->first_free : ++store->saved_count;
    struct sea_saved *saved = &store->saved[number - 1];
    if (store->first_free)
        store->first_free = saved->next;
    fill(&saved->cell, value_in(&place->cells[place->version & 1]));
    saved->next = place->saved;
    place->saved = number;
    return true;
}

/* The value stays where it is until the next save. */
static sea_variant restore(struct sea_attribute_store *store, struct sea_attribute_slot *place)
{
    uint32_t number = place->saved;
    struct sea_saved *saved = &store->saved[number - 1];
    place->saved = saved->next;
    saved->next = store->first_free;
    store->first_free = number;
    return value_in(&saved->cell);
}

sea_status sea_attribute_store_change(struct sea_attribute_store *store, uint32_t index,
                                      enum sea_attribute_change change, sea_variant value)
{
    struct sea_attribute_slot *place = store ? &store->places[index] : NULL;
    if (!store || (change == SEA_CHANGE_BEGIN && !save(store, place)))
        return SEA_ERROR_LIMIT;
    if (change == SEA_CHANGE_END && place->unsaved) {
        place->unsaved--;
        return SEA_OK;
    }
    if (change == SEA_CHANGE_END && !place->saved && place->cells[place->version & 1].type == SEA_TYPE_NONE)
        return SEA_ERROR_UNBALANCED;
    if (change == SEA_CHANGE_END && place->saved)
        value = restore(store, place);
    fill(sea_attribute_draft(place), value);
    sea_attribute_publish(place);
    return SEA_OK;
}
