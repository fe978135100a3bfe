/* exit_status.h: how a process that is not our child has ended. */
#pragma once

#include "daemon/os/peer.h"

enum sea_fate { SEA_FATE_ALIVE, SEA_FATE_UNKNOWN, SEA_FATE_ORDERLY, SEA_FATE_CRASHED };

/* A crash is death by an exception, or by any signal but those that ask a process to end. Its name goes to `*cause`. */
enum sea_fate sea_peer_fate(const struct sea_peer *peer, const char **cause);
