#include "client/collector/core/publishing.h"

#include <string.h>

enum { LEAST_INHERITED = 1024 }; /* fewer definitions are copied in microseconds */

static bool commit(struct sea_publisher *publisher, uint32_t bytes)
{
    const struct sea_layout *layout = &publisher->region->layout;
    for (; publisher->committed_bytes < bytes && publisher->committed_bytes < layout->definition_capacity;
         publisher->committed_bytes += SEA_BLOCK_BYTES)
        if (!sea_os_commit(publisher->region, layout->definitions + publisher->committed_bytes, SEA_BLOCK_BYTES) &&
            !sea_os_region_extend(publisher->region, layout->definitions + publisher->committed_bytes))
            return false;
    return true;
}

static void copy_in(const struct sea_own_region *region, size_t position, const void *from, size_t bytes)
{
    for (size_t done = 0, step; done < bytes; done += step) {
        size_t offset = (position + done) % region->layout.definition_capacity;
        step = SEA_BLOCK_BYTES - offset % SEA_BLOCK_BYTES;
        step = step < bytes - done ? step : bytes - done;
        memcpy(sea_os_region_at(region, region->layout.definitions + offset), (const char *)from + done, step);
    }
}

static bool publish(struct sea_publisher *publisher, const struct sea_entry *entry)
{
    struct sea_control *control = publisher->region->control;
    uint32_t used = atomic_load_explicit(&control->definition_bytes, memory_order_relaxed);
    uint32_t end = used + sea_definition_size(entry->definition.bytes);
    /* Keeps us off bytes that the daemon still needs. Pairs with the release store in free_read_definitions(). */
    uint32_t freed = atomic_load_explicit(&control->definitions_freed, memory_order_acquire);
    if (end - freed > publisher->region->layout.definition_capacity || !commit(publisher, end)) {
        control->definitions_delayed++;
        return false;
    }
    copy_in(publisher->region, used, &entry->definition, sizeof(entry->definition));
    copy_in(publisher->region, used + sizeof(entry->definition), entry->bytes, entry->definition.bytes);
    /* Publishes those bytes. Pairs with the acquire load in sea_definitions_update(). */
    atomic_store_explicit(&control->definition_bytes, end, memory_order_release);
    return true;
}

static void note_published(struct sea_publisher *publisher, const struct sea_entry *entry)
{
    publisher->last_published = entry;
    atomic_signal_fence(memory_order_seq_cst); /* a fork may copy the publisher between any two stores */
    publisher->published[sea_is_domain(entry)] = entry->id;
}

/* Once one does not fit, no later one may: ids follow from the order. */
void sea_publish_rest(struct sea_publisher *publisher)
{
    for (const struct sea_entry *entry;
         (entry = sea_definition_after(publisher->last_published)) && publish(publisher, entry);)
        note_published(publisher, entry);
}

void sea_publish_after_kill(struct sea_publisher *publisher)
{
    uint32_t offset = 0;
    for (const struct sea_entry *entry = sea_definition_after(publisher->last_inherited);
         entry && offset < publisher->region->control->definition_bytes; entry = sea_definition_after(entry)) {
        note_published(publisher, entry);
        offset += sea_definition_size(entry->definition.bytes);
    }
    sea_publish_rest(publisher);
}

bool sea_offer_inheritance(struct sea_publisher *publisher, const struct sea_publisher *ancestor)
{
    struct sea_control *control = publisher->region->control;
    if (!ancestor || ancestor->published[0] < LEAST_INHERITED || !ancestor->region->control->token)
        return false;
    publisher->last_inherited = ancestor->last_published;
    memcpy(publisher->published, ancestor->published, sizeof(publisher->published));
    note_published(publisher, publisher->last_inherited);
    memcpy(control->inherited, publisher->published, sizeof(control->inherited));
    control->parent_token = ancestor->region->control->token;
    control->inheritance = SEA_INHERITANCE_OFFERED;
    return true;
}

void sea_settle_inheritance(struct sea_publisher *publisher)
{
    uint32_t offered = SEA_INHERITANCE_OFFERED;
    if (atomic_compare_exchange_strong(&publisher->region->control->inheritance, &offered, SEA_INHERITS_NOTHING)) {
        publisher->last_published = publisher->last_inherited = NULL;
        memset(publisher->published, 0, sizeof(publisher->published));
    }
    sea_publish_rest(publisher);
}
