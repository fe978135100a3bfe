#include "client/collector/core/span_name_cache.h"

#include "client/collector/core/process.h"
#include "proto/cycles.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { SETS = 8192, FRAME_SETS = 64, WAYS = 8, SERIALS = 1 << 12 };

/* A span's name has its serial number added to it, in units of NAMES. A space keeps equal ids of different things
 * apart. */
#define NAMES (UINT64_C(1) << 31)
#define LOCK_SPACE UINT64_MAX

/* Each cell holds the upper bits of a key's hash above a name, so one store changes both. */
static _Alignas(64) _Atomic uint64_t cells[SETS + FRAME_SETS][WAYS];

static uint64_t name_limit(uint64_t space)
{
    return space == LOCK_SPACE ? NAMES : NAMES * SERIALS;
}

static uint64_t hash_of(uint64_t space, const struct sea_id *id)
{
    const uint64_t key[] = { space, id->d1, id->d2, id->d3 };
    return XXH3_64bits(key, sizeof(key));
}

/* Frames are kept apart, as one that is ended without its id is never forgotten. */
static _Atomic uint64_t *set_of(uint64_t space, uint64_t hash)
{
    return cells[sea_label_name(space) == SEA_SPAN_FRAME ? SETS + hash % FRAME_SETS : hash % SETS];
}

static _Atomic uint64_t *find(uint64_t space, uint64_t hash, uint64_t *found)
{
    for (_Atomic uint64_t *cell = set_of(space, hash), *end = cell + WAYS; cell < end; cell++) {
        *found = atomic_load_explicit(cell, memory_order_relaxed);
        if ((*found ^ hash) < name_limit(space))
            return cell;
    }
    return NULL;
}

static void remember(uint64_t space, const struct sea_id *id, uint64_t name)
{
    uint64_t hash = hash_of(space, id), found;
    uint64_t value = (hash & -name_limit(space)) + name;
    _Atomic uint64_t *set = set_of(space, hash), *cell = find(space, hash, &found);
    for (size_t way = 0; !cell && way < WAYS; way++) {
        uint64_t empty = 0;
        if (!atomic_load_explicit(&set[way], memory_order_relaxed) &&
            atomic_compare_exchange_strong(&set[way], &empty, value))
            return;
    }
    atomic_store_explicit(cell ? cell : &set[hash / SETS % WAYS], value, memory_order_relaxed);
}

static uint64_t recall(uint64_t space, const struct sea_id *id, bool forget)
{
    uint64_t found;
    _Atomic uint64_t *cell = find(space, hash_of(space, id), &found);
    if (cell && forget)
        atomic_store_explicit(cell, 0, memory_order_relaxed);
    return cell ? found & (name_limit(space) - 1) : 0;
}

static uint64_t space_of(const struct sea_record *record)
{
    return sea_label(sea_label_domain(record->label), record->variant);
}

static void set_serial(struct sea_record *record, uint64_t serial)
{
    record->value = serial;
    record->fields |= serial ? SEA_FIELD_VALUE : 0;
}

void sea_span_note_begin(struct sea_record *begin, uint32_t name)
{
    if (!sea_tls.spans_begun)
        sea_tls.spans_begun = (uint16_t)sea_cycles();
    set_serial(begin, sea_tls.spans_begun++ % (SERIALS - 1U) + 1);
    remember(space_of(begin), &begin->id, begin->value * NAMES + name);
}

uint32_t sea_span_note_end(struct sea_record *end)
{
    uint64_t kept = recall(space_of(end), &end->id, true);
    set_serial(end, kept / NAMES);
    return (uint32_t)(kept % NAMES);
}

void sea_lock_name_remember(const struct sea_id *id, uint32_t name)
{
    remember(LOCK_SPACE, id, name);
}

uint32_t sea_lock_name_find(const struct sea_id *id, bool forget)
{
    return (uint32_t)recall(LOCK_SPACE, id, forget);
}
