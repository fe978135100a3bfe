/* serve.h: answers one connection's requests. A user gets only events that sample that user's own threads, outside the
 * kernel. Root and the system's daemon get all that they ask for, except a process's memory.
 *
 * A user's thread must have the caller's user and group ids as its real, effective, saved and file-system ids, have no
 * capability and be dumpable. A set-user-ID program that it runs later loses the event, and one that it runs during the
 * request voids the request. The daemon asks under that rule for a user outside the group seatrace, but compares no
 * group id, as it gives that user no stack memory. Memory is opened for no one, as that would undo Yama. A caller in
 * another pid or user namespace gets nothing, and a user has at most 64 connections. */
#pragma once

#include <sys/socket.h>

/* `pid` has made the connection. Returns when it has ended, is idle or breaks the protocol. */
void sea_opener_serve(int connection, pid_t pid, uid_t daemon);
