/* serve.h: answers one connection's requests. A user gets only events that sample that user's own threads, outside the
 * kernel. Root and the system's daemon get all that they ask for, except a process's memory. */
#pragma once

#include <sys/socket.h>

/* `pid` has made the connection. Returns when it has ended, is idle or breaks the protocol. */
void sea_opener_serve(int connection, pid_t pid, uid_t daemon);
