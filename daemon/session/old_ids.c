/* Hash chains through a circular buffer, newest first. Nothing is unlinked: a chain ends where it leads to an entry
 * that has been overwritten since. */
#include "daemon/session/old_ids.h"

#include "base/memory.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { FIRST_CAPACITY = 4096, LONGEST_CHAIN = 64 }; /* only ids that were chosen to collide make a longer one */

/* 96 bits of a hash stand for the id. Among ten million, two agree in one recording of 10^15. */
struct sea_old_id {
    uint64_t hash;
    uint32_t bucket_hash, older; /* as in `newest` */
    int64_t event_id;
    int64_t ts_and_place; /* twice the time, plus one if it is off its thread */
};

static struct sea_old_id entry_for(const struct sea_id *id)
{
    XXH128_hash_t hash = XXH3_128bits(id, sizeof(*id));
    return (struct sea_old_id){ hash.low64, (uint32_t)hash.high64 };
}

static void link_in(struct sea_old_ids *ids, uint32_t index)
{
    uint32_t *newest = &ids->newest[ids->entries[index].bucket_hash % ids->capacity];
    ids->entries[index].older = *newest;
    *newest = index + 1;
}

static void make_room(struct sea_old_ids *ids, size_t most_bytes)
{
    size_t most = SEA_MAX(most_bytes / (sizeof(*ids->entries) + sizeof(*ids->newest)), FIRST_CAPACITY);
    size_t capacity = SEA_MIN(SEA_MAX(2 * (size_t)ids->capacity, FIRST_CAPACITY), most);
    if (ids->has_forgotten || capacity <= ids->capacity + ids->capacity / 8) {
        ids->has_forgotten = true;
        ids->next = 0;
        return;
    }
    ids->capacity = (uint32_t)capacity;
    ids->entries = sea_realloc(ids->entries, capacity * sizeof(*ids->entries));
    free(ids->newest);
    ids->newest = sea_zalloc(capacity * sizeof(*ids->newest));
    for (uint32_t index = 0; index < ids->next; index++)
        link_in(ids, index);
}

static struct sea_anchor bearer_in(const struct sea_old_id *entry)
{
    return entry ? (struct sea_anchor){ entry->event_id, entry->ts_and_place >> 1, entry->ts_and_place & 1 }
                 : (struct sea_anchor){ 0 };
}

struct sea_anchor sea_old_ids_add(struct sea_old_ids *ids, const struct sea_id *id, struct sea_anchor bearer,
                                  size_t most_bytes)
{
    if (ids->next == ids->capacity)
        make_room(ids, most_bytes);
    struct sea_old_id *entry = &ids->entries[ids->next];
    struct sea_anchor forgotten = bearer_in(ids->has_forgotten ? entry : NULL);
    *entry = entry_for(id);
    entry->event_id = bearer.id;
    entry->ts_and_place = 2 * bearer.ts + bearer.is_off_thread;
    link_in(ids, ids->next++);
    return forgotten;
}

static struct sea_old_id *find(const struct sea_old_ids *ids, const struct sea_id *id)
{
    if (!ids->capacity)
        return NULL;
    struct sea_old_id wanted = entry_for(id);
    uint32_t bucket = wanted.bucket_hash % ids->capacity, link = ids->newest[bucket];
    for (int steps = 0; link && steps < LONGEST_CHAIN; steps++) {
        struct sea_old_id *entry = &ids->entries[link - 1];
        if (entry->hash == wanted.hash && entry->bucket_hash == wanted.bucket_hash && entry->event_id)
            return entry;
        link = entry->bucket_hash % ids->capacity == bucket ? entry->older : 0;
    }
    return NULL;
}

struct sea_anchor sea_old_ids_find(const struct sea_old_ids *ids, const struct sea_id *id)
{
    return bearer_in(find(ids, id));
}

struct sea_anchor sea_old_ids_take(struct sea_old_ids *ids, const struct sea_id *id)
{
    struct sea_old_id *entry = find(ids, id);
    struct sea_anchor bearer = bearer_in(entry);
    if (entry)
        entry->event_id = 0;
    return bearer;
}

size_t sea_old_ids_bytes(const struct sea_old_ids *ids)
{
    return ids->capacity * (sizeof(*ids->entries) + sizeof(*ids->newest));
}

void sea_old_ids_release(struct sea_old_ids *ids)
{
    free(ids->entries);
    free(ids->newest);
}
