/* channel.h: how the collector talks to the helper of its process's channels, `seactl channel-helper PID`.
 *
 * Both come from one installation. They exchange these on a socket that keeps the bounds of messages, and each request
 * gets one reply. The helper deletes what channels are left once the process has ended or the socket is closed.
 *
 * INTEL_SEA_SAVE_TO is a channel that lasts until the process ends, whatever descriptors that closes. Once it records,
 * its helper also takes requests, each on a new connection, at its daemon's path with SEA_HELPER_SUFFIX. */
#pragma once

#include <stdint.h>

#define SEA_CHANNEL_HELPER_COMMAND "channel-helper"
#define SEA_CHANNEL_VARIABLE_PREFIX "SEATRACE_CHANNEL_"
#define SEA_HELPER_SUFFIX ".in"
#define SEA_CUT_DOMAIN "__sea_cut" /* of the markers that begin cuts, as in an imported SEA folder */

enum { SEA_MAX_CHANNELS = 64, SEA_MAX_CHANNEL_NAME = 32 };
enum { SEA_HELPER_FD = 3 }; /* the helper's end of the socket */

enum sea_channel_verb {
    SEA_CHANNEL_CREATE,  /* key: the name; value: its variable's text */
    SEA_CHANNEL_CONNECT, /* value: the process's daemon, or empty for a private one; the reply has its socket */
    SEA_CHANNEL_PRESET,
    SEA_CHANNEL_SET,
    SEA_CHANNEL_ACTIVATE,
    SEA_CHANNEL_DEACTIVATE,
    SEA_CHANNEL_FLUSH,
    SEA_CHANNEL_REPORT,  /* value: the options; comes with the descriptor to print to */
    SEA_CHANNEL_DELETE,  /* comes with standard error, if that is open */
    SEA_CHANNEL_SAVE_TO, /* key: the ring's seconds; value: an absolute prefix, or empty to stop; replied to as CONNECT
                          */
};

struct sea_channel_request {
    uint32_t verb, channel;
    char key[64], value[4096];
};

struct sea_channel_reply {
    uint32_t has_failed;
    char text[1024];
};
