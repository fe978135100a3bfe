#include "storage/write/pending_ids.h"

#include "base/memory.h"

void sea_pending_ids_add(struct sea_map *ids, uint32_t id, struct sea_pending_id pending)
{
    struct sea_pending_id **array = sea_map_find_or_add(ids, &id, sizeof(id), sizeof(void *));
    arrput(*array, pending);
}

const struct sea_pending_id *sea_pending_ids_find(const struct sea_map *ids, uint32_t id, uint32_t upid,
                                                  int64_t began_at, int64_t seen_at)
{
    struct sea_pending_id **array = sea_map_find(ids, &id, sizeof(id));
    const struct sea_pending_id *first = NULL;
    for (size_t i = 0; array && i < arrlenu(*array); i++) {
        const struct sea_pending_id *pending = *array + i;
        if ((!upid || pending->upid == upid) && pending->earliest <= seen_at && began_at <= pending->alive_at &&
            (!first || pending->alive_at < first->alive_at))
            first = pending;
    }
    return first;
}

void sea_pending_ids_expire(struct sea_map *ids, int64_t ts)
{
    for (struct sea_pending_id **array = sea_map_first(ids), **next; array; array = next) {
        next = sea_map_next(array);
        for (size_t i = arrlenu(*array); i--;)
            if ((*array)[i].alive_at < ts)
                arrdel(*array, i);
        if (!arrlenu(*array)) {
            arrfree(*array);
            sea_map_remove(ids, array);
        }
    }
}
