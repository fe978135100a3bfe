/* publishing.h: copies the dictionary's definitions into a region, in order. Needs the process lock. */
#pragma once

#include "client/collector/core/dictionary.h"
#include "client/collector/core/os.h"

/* Zeroed at first, but for its region. */
struct sea_publisher {
    struct sea_own_region *region;
    const struct sea_entry *last_published, *last_inherited;
    uint32_t published[2]; /* how many other definitions, and domains */
    uint32_t committed_bytes;
};

/* Publishes those that are new, as far as there is room. */
void sea_publish_rest(struct sea_publisher *publisher);
/* As sea_publish_rest(), after a thread was killed within it. */
void sea_publish_after_kill(struct sea_publisher *publisher);

/* Before a child's greeting: offers to leave out what its ancestor has published. False if that is not worth it. */
bool sea_offer_inheritance(struct sea_publisher *publisher, const struct sea_publisher *ancestor);
/* Once the daemon has had its time to answer. Nothing may be published between the offer and this. */
void sea_settle_inheritance(struct sea_publisher *publisher);
