/* publishing.h: copies the dictionary's definitions into a link's region, in order. Needs the process lock. */
#pragma once

#include "client/collector/core/link.h"

/* Publishes those that are new, as far as there is room. */
void sea_publish_rest(struct sea_link *link);
/* As sea_publish_rest(), after a thread was killed within it. */
void sea_publish_after_kill(struct sea_link *link);

/* Before a child's greeting: offers to leave out what its ancestor has published. False if that is not worth it. */
bool sea_offer_inheritance(struct sea_link *link, const struct sea_link *ancestor);
/* Once the daemon has had its time to answer. Nothing may be published between the offer and this. */
void sea_settle_inheritance(struct sea_link *link);
