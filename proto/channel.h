/* channel.h: how the collector talks to the keeper of its process's channels, `seactl channel-keeper PID`.
 *
 * Both come from one installation. They exchange these on a socket that keeps the bounds of messages, and each request
 * gets one reply. The keeper deletes what channels are left once the process has ended or the socket is closed. */
#pragma once

#include <stdint.h>

#define SEA_KEEPER_COMMAND "channel-keeper"
#define SEA_CHANNEL_VARIABLE_PREFIX "SEATRACE_CHANNEL_"

enum { SEA_MAX_CHANNELS = 64, SEA_MAX_CHANNEL_NAME = 32 };

enum sea_keeper_verb {
    SEA_KEEPER_CREATE,  /* key: the name; value: its variable's text */
    SEA_KEEPER_CONNECT, /* value: the process's daemon, or empty for a private one; the reply has its socket */
    SEA_KEEPER_PRESET,
    SEA_KEEPER_SET,
    SEA_KEEPER_ACTIVATE,
    SEA_KEEPER_DEACTIVATE,
    SEA_KEEPER_FLUSH,
    SEA_KEEPER_REPORT, /* value: the options; comes with the descriptor to print to, as does the next if it can */
    SEA_KEEPER_DELETE,
};

struct sea_keeper_request {
    uint32_t verb, channel;
    char key[64], value[4096];
};

struct sea_keeper_reply {
    uint32_t has_failed;
    char text[1024];
};
