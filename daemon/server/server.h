/* server.h: the socket. A connection's first message makes it a traced process or a request from seactl. */
#pragma once

#include "daemon/producers/producer.h"

/* Free the server with free(), once it has stopped and the loop has run out. */
struct sea_server *sea_server_open(struct sea_sessions *sessions, struct sea_producers *producers);
/* Takes the listening socket. */
void sea_server_listen(struct sea_server *server, int listener);
/* Takes a connection that is accepted already. */
void sea_server_adopt(struct sea_server *server, int fd);
/* Requests that are under way still get their replies. */
void sea_server_stop(struct sea_server *server);
