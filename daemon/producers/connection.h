/* connection.h: a producer's socket and life, from its hello until its process ends or it is cut off. */
#pragma once

#include "daemon/producers/producer.h"

/* Takes the descriptors, the peer and its user's charge for a connection. `region_fd` may be -1. */
void sea_producer_open(struct sea_producers *producers, int fd, struct sea_peer peer,
                       const struct sea_hello *hello_untrusted, int region_fd);
/* With a reason, the producer is cut off: its sessions miss what it has not delivered yet, and say so. */
void sea_producer_end(struct sea_producer *producer, const char *loss_reason);

/* Opens the children that have greeted us through an ancestor's socket. `reads_all` first looks in every socket. */
void sea_producers_admit(struct sea_producers *producers, bool reads_all);
/* The queue of connections was full, so processes may have come and gone unseen. */
void sea_producers_miss_some(struct sea_producers *producers);
/* Ends every producer, and closes every socket. */
void sea_producers_disconnect(struct sea_producers *producers);
