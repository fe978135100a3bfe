/* A CPU's records mostly come in order, so they are sorted in stretches, by the first of each, and the stretches are
 * merged as they come back. A record that is earlier than another of its CPU is sorted alone. So no two stretches of a
 * CPU overlap, and at most one of them is in memory. */
#include "formats/import/etl/order.h"

#include "base/queue.h"
#include "base/sorter.h"
#include "storage/format/model.h"

#include <string.h>

enum { STRETCH_BYTES = 2048 };

/* A key's `order` has a serial number above these. */
enum {
    CPU_BITS = 13,
    SIZE_BITS = 16,
    IS_STRETCH = 1 << (CPU_BITS + SIZE_BITS),
    SERIAL_SHIFT = CPU_BITS + SIZE_BITS + 1
};
_Static_assert(SEA_MAX_CPUS == 1 << CPU_BITS, "a CPU's number must fit");

/* Before each record of a stretch. */
struct prefix {
    uint32_t ticks_since_first;
    uint16_t size;
} __attribute__((packed));

struct stretch {
    struct sea_sort_key key;
    size_t at, size;
    uint8_t bytes[STRETCH_BYTES];
};

struct sea_etl_order {
    struct sea_sorter *sorter;
    uint64_t serial;
    int64_t latest[SEA_MAX_CPUS];
    struct stretch filling;

    bool is_reading;
    const struct sea_sort_key *coming; /* the sorter's next */
    bool has_given_coming;
    struct sea_queued *merged;
};

struct sea_etl_order *sea_etl_order_new(const char *neighbour, size_t memory_bytes)
{
    struct sea_etl_order *order = SEA_NEW(struct sea_etl_order);
    order->sorter = sea_sorter_new(neighbour, memory_bytes);
    for (size_t cpu = 0; cpu < SEA_MAX_CPUS; cpu++)
        order->latest[cpu] = INT64_MIN;
    return order;
}

void sea_etl_order_free(struct sea_etl_order *order)
{
    SEA_EACH(entry, order->merged)
        free(entry->item);
    arrfree(order->merged);
    sea_sorter_free(order->sorter);
    free(order);
}

static uint16_t cpu_of(const struct sea_sort_key *key)
{
    return key->order % SEA_MAX_CPUS;
}

static struct sea_bytes bytes_of(const struct sea_sort_key *key)
{
    return (struct sea_bytes){ (const uint8_t *)(key + 1), (uint16_t)(key->order >> CPU_BITS) };
}

static struct sea_sort_key key_for(struct sea_etl_order *order, const struct sea_etl_record *record, uint64_t flags)
{
    return (struct sea_sort_key){ record->ticks, 0, ++order->serial << SERIAL_SHIFT | flags | record->cpu };
}

static void add_sorted(struct sea_etl_order *order, struct sea_sort_key key, struct sea_bytes bytes)
{
    struct sea_sort_key *room = sea_sorter_add(order->sorter, sizeof(key) + bytes.size);
    key.order |= bytes.size << CPU_BITS;
    *room = key;
    memcpy(room + 1, bytes.at, bytes.size);
}

static void end_stretch(struct sea_etl_order *order)
{
    struct stretch *stretch = &order->filling;
    if (stretch->size)
        add_sorted(order, stretch->key, (struct sea_bytes){ stretch->bytes, stretch->size });
    stretch->size = 0;
}

void sea_etl_order_add(struct sea_etl_order *order, const struct sea_etl_record *record)
{
    struct stretch *stretch = &order->filling;
    size_t size = sizeof(struct prefix) + record->bytes.size;
    bool is_early = record->ticks < order->latest[record->cpu];
    if (record->cpu != cpu_of(&stretch->key) ||
        (!is_early &&
         (stretch->size + size > STRETCH_BYTES || (uint64_t)record->ticks - (uint64_t)stretch->key.ts > UINT32_MAX)))
        end_stretch(order);
    if (is_early || size > STRETCH_BYTES) {
        add_sorted(order, key_for(order, record, 0), record->bytes);
        return;
    }
    order->latest[record->cpu] = record->ticks;
    if (!stretch->size)
        stretch->key = key_for(order, record, IS_STRETCH);
    struct prefix prefix = { (uint32_t)(record->ticks - stretch->key.ts), (uint16_t)record->bytes.size };
    memcpy(stretch->bytes + stretch->size, &prefix, sizeof(prefix));
    memcpy(stretch->bytes + stretch->size + sizeof(prefix), record->bytes.at, record->bytes.size);
    stretch->size += size;
}

static const struct prefix *first_of(const struct stretch *stretch)
{
    return (const struct prefix *)(stretch->bytes + stretch->at);
}

static void merge_in(struct sea_etl_order *order, const struct sea_sort_key *key)
{
    struct stretch *stretch = sea_realloc(NULL, sizeof(*stretch));
    stretch->key = *key;
    stretch->at = 0;
    stretch->size = bytes_of(key).size;
    memcpy(stretch->bytes, bytes_of(key).at, stretch->size);
    sea_queue_add(&order->merged, (struct sea_queued){ key->ts, key->order, stretch });
}

static void pass_first_merged(struct sea_etl_order *order)
{
    struct stretch *stretch = order->merged->item;
    stretch->at += sizeof(struct prefix) + first_of(stretch)->size;
    if (stretch->at < stretch->size) {
        int64_t ticks = stretch->key.ts + first_of(stretch)->ticks_since_first;
        sea_queue_replace_first(order->merged, (struct sea_queued){ ticks, stretch->key.order, stretch });
    } else {
        free(stretch);
        sea_queue_remove_first(order->merged);
    }
}

static bool is_coming_first(const struct sea_etl_order *order)
{
    const struct sea_sort_key *key = order->coming;
    return key &&
           (!arrlenu(order->merged) || sea_is_earlier(&(struct sea_queued){ key->ts, key->order }, order->merged));
}

bool sea_etl_order_next(struct sea_etl_order *order, struct sea_etl_record *record)
{
    if (!order->is_reading)
        end_stretch(order);
    if (!order->is_reading || order->has_given_coming)
        order->coming = sea_sorter_next(order->sorter);
    else if (arrlenu(order->merged))
        pass_first_merged(order);
    order->is_reading = true;
    for (; is_coming_first(order) && order->coming->order & IS_STRETCH; order->coming = sea_sorter_next(order->sorter))
        merge_in(order, order->coming);

    if ((order->has_given_coming = is_coming_first(order))) {
        *record = (struct sea_etl_record){ order->coming->ts, cpu_of(order->coming), bytes_of(order->coming) };
    } else if (arrlenu(order->merged)) {
        const struct stretch *stretch = order->merged->item;
        const struct prefix *prefix = first_of(stretch);
        *record = (struct sea_etl_record){ order->merged->ts,
                                           cpu_of(&stretch->key),
                                           { (const uint8_t *)(prefix + 1), prefix->size } };
    } else {
        return false;
    }
    return true;
}

int sea_etl_order_check(const struct sea_etl_order *order, struct sea_error *error)
{
    return sea_sorter_check(order->sorter, error);
}
