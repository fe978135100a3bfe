/* exit_status.h: how a process that is not our child has ended. */
#pragma once

#include "daemon/os/peer.h"

enum sea_exit_status { SEA_EXIT_NOT_YET, SEA_EXIT_UNKNOWN, SEA_EXIT_ORDERLY, SEA_EXIT_CRASHED };

/* A crash is death by an exception, or by any signal but those that ask a process to end. Its name goes to `*cause`. */
enum sea_exit_status sea_peer_exit_status(const struct sea_peer *peer, const char **cause);
/* The same from the number that the system gives a parent. */
enum sea_exit_status sea_exit_status_of(int status, const char **cause);
