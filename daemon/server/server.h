/* server.h: the socket. A connection's first message makes it a traced process or a request from seactl. */
#pragma once

#include "daemon/daemon.h"
#include "daemon/os/peer.h"
#include "proto/control.h"

struct sea_connection;

void sea_server_open(struct sea_daemon *daemon);
/* Both take the descriptor. */
void sea_server_listen(struct sea_server *server, int listener);
void sea_server_adopt(struct sea_server *server, int fd);
/* Requests that are under way still get their replies. */
void sea_server_stop(struct sea_server *server);

/* Each request is answered once, now or later. That ends the caller's use of the connection. */
void sea_connection_reply(struct sea_connection *connection, Sea__Ctl__Reply *reply);
void sea_connection_refuse(struct sea_connection *connection, const char *format, ...) SEA_PRINTF(2);
