/* pending_ids.h: the rows that producers have for pids or tids of which a late source has not told yet, by id. */
#pragma once

#include "base/map.h"

#include <stdint.h>

struct sea_pending_id {
    uint32_t upid, utid;
    int64_t earliest; /* it had not begun before this */
    int64_t alive_at;
};

void sea_pending_ids_add(struct sea_map *ids, uint32_t id, struct sea_pending_id pending);
/* The first that may belong to one who began and was first seen at those times, or NULL. The upid 0 is any. */
const struct sea_pending_id *sea_pending_ids_find(const struct sea_map *ids, uint32_t id, uint32_t upid,
                                                  int64_t began_at, int64_t seen_at);
/* Frees the ids that nobody who begins after `ts` can meet. */
void sea_pending_ids_expire(struct sea_map *ids, int64_t ts);
