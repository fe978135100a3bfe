/* old_ids.h: the events that bear ids which have not been used for a while, at 36 bytes for each. */
#pragma once

#include "proto/record.h"
#include "storage/format/model.h"

/* Empty when zeroed. */
struct sea_old_ids {
    struct sea_old_id *entries; /* a circular buffer */
    uint32_t *newest;           /* for each bucket, an index in `entries` plus one */
    uint32_t capacity, next;
    bool has_forgotten;
};

/* Forgets the oldest id once there is no room for more within `most_bytes`, and returns its bearer if it was not taken.
 */
struct sea_anchor sea_old_ids_add(struct sea_old_ids *ids, const struct sea_id *id, struct sea_anchor bearer,
                                  size_t most_bytes);
/* The last bearer that was added for the id. Its own id is 0 if there is none. */
struct sea_anchor sea_old_ids_find(const struct sea_old_ids *ids, const struct sea_id *id);
/* The same, and it is not found again. An earlier bearer of the id then is, so repeated calls take them all. */
struct sea_anchor sea_old_ids_take(struct sea_old_ids *ids, const struct sea_id *id);
size_t sea_old_ids_bytes(const struct sea_old_ids *ids);
void sea_old_ids_release(struct sea_old_ids *ids);
