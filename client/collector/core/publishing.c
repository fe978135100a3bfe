#include "client/collector/core/publishing.h"

#include <string.h>

enum { LEAST_INHERITED = 1024 }; /* fewer definitions are copied in microseconds */

static bool commit(struct sea_link *link, uint32_t bytes)
{
    const struct sea_layout *layout = &link->region.layout;
    for (; link->definitions_committed < bytes && link->definitions_committed < layout->definition_capacity;
         link->definitions_committed += SEA_BLOCK_BYTES)
        if (!sea_link_commit(link, layout->definitions + link->definitions_committed, SEA_BLOCK_BYTES))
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

static bool publish(struct sea_link *link, const struct sea_entry *entry)
{
    struct sea_control *control = link->region.control;
    uint32_t used = atomic_load_explicit(&control->definition_bytes, memory_order_relaxed);
    uint32_t end = used + sea_definition_size(entry->definition.bytes);
    /* Keeps us off bytes that the daemon still needs. Pairs with the release store in free_read_definitions(). */
    uint32_t freed = atomic_load_explicit(&control->definitions_freed, memory_order_acquire);
    if (end - freed > link->region.layout.definition_capacity || !commit(link, end)) {
        control->definitions_delayed++;
        return false;
    }
    copy_in(&link->region, used, &entry->definition, sizeof(entry->definition));
    copy_in(&link->region, used + sizeof(entry->definition), entry->bytes, entry->definition.bytes);
    /* Publishes those bytes. Pairs with the acquire load in sea_definitions_update(). */
    atomic_store_explicit(&control->definition_bytes, end, memory_order_release);
    return true;
}

static const struct sea_entry *after(const struct sea_entry *entry)
{
    return entry ? entry->next : sea_first_definition();
}

static void note_published(struct sea_link *link, const struct sea_entry *entry)
{
    link->last_published = entry;
    atomic_signal_fence(memory_order_seq_cst); /* a fork may copy the link between any two stores */
    link->published[sea_is_domain(entry)] = entry->id;
}

/* Once one does not fit, no later one may: ids follow from the order. */
void sea_publish_rest(struct sea_link *link)
{
    for (const struct sea_entry *entry; (entry = after(link->last_published)) && publish(link, entry);)
        note_published(link, entry);
}

void sea_publish_after_kill(struct sea_link *link)
{
    uint32_t offset = 0;
    for (const struct sea_entry *entry = after(link->last_inherited);
         entry && offset < link->region.control->definition_bytes; entry = entry->next) {
        note_published(link, entry);
        offset += sea_definition_size(entry->definition.bytes);
    }
    sea_publish_rest(link);
}

bool sea_offer_inheritance(struct sea_link *link, const struct sea_link *ancestor)
{
    struct sea_control *control = link->region.control;
    if (!ancestor || ancestor->published[0] < LEAST_INHERITED || !ancestor->region.control->token)
        return false;
    link->last_inherited = ancestor->last_published;
    memcpy(link->published, ancestor->published, sizeof(link->published));
    note_published(link, link->last_inherited);
    memcpy(control->inherited, link->published, sizeof(control->inherited));
    control->parent_token = ancestor->region.control->token;
    control->inheritance = SEA_INHERITANCE_OFFERED;
    return true;
}

void sea_settle_inheritance(struct sea_link *link)
{
    uint32_t offered = SEA_INHERITANCE_OFFERED;
    if (atomic_compare_exchange_strong(&link->region.control->inheritance, &offered, SEA_INHERITS_NOTHING)) {
        link->last_published = link->last_inherited = NULL;
        memset(link->published, 0, sizeof(link->published));
    }
    sea_publish_rest(link);
}
