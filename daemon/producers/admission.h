/* admission.h: answers a collector's hello with a producer, or with a loss in the sessions that want it. */
#pragma once

#include "daemon/producers/producer.h"

/* Takes the descriptors, the peer and its user's charge for a connection. `region_fd` may be -1. */
void sea_producer_open(struct sea_producers *producers, int fd, struct sea_peer peer,
                       const struct sea_hello *hello_untrusted, int region_fd);
/* Opens the children that have greeted us through an ancestor's socket. `reads_all` first looks in every socket. */
void sea_producers_admit(struct sea_producers *producers, bool reads_all);
/* The queue of connections was full, so processes may have come and gone unseen. */
void sea_producers_miss_some(struct sea_producers *producers);
