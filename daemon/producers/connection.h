/* connection.h: a producer's socket and life, from its admission until its process ends or it is cut off. */
#pragma once

#include "daemon/producers/producer.h"

/* Each takes the socket, the peer and its user's charge for a connection. */
void sea_producer_start(struct sea_producers *producers, int fd, struct sea_peer peer, struct sea_region region,
                        const struct sea_hello *hello_untrusted);
/* The program has closed its producer's socket, and its collector has a module to send. */
void sea_producers_replace_socket(struct sea_producers *producers, int fd, struct sea_peer *peer);

/* With a reason, the producer is cut off: its sessions miss what it has not delivered yet, and say so. */
void sea_producer_end(struct sea_producer *producer, const char *loss_reason);

/* Takes the notices that wait in every socket. */
void sea_producers_read_sockets(struct sea_producers *producers);
/* Ends every producer, and closes every socket. */
void sea_producers_disconnect(struct sea_producers *producers);
