/* daemon.h: the state that the event loop owns. Only creating, writing and closing files happens on other threads. */
#pragma once

#include "base/map.h"
#include "daemon/producers/ring/clock.h"
#include "daemon/server/config.h"

#include <uv.h>

struct sea_daemon {
    uv_loop_t loop;
    struct sea_config config;
    bool is_private; /* it serves one `seactl record`: it logs nothing and obeys only its own user */
    uint64_t max_descriptors;
    struct sea_clock clock;

    struct sea_server *server;
    struct sea_catalog *catalog;
    struct sea_drain *drain;
    struct sea_producer *producers; /* a utlist list */
    struct sea_session *sessions;   /* the same, of those that are not complete yet */
    struct sea_map users;
    uv_timer_t retention_timer;
};

#define sea_daemon_log(daemon, ...) ((daemon)->is_private ? (void)0 : sea_log(__VA_ARGS__))

/* The caller has set the config and the descriptors. */
int sea_daemon_open(struct sea_daemon *daemon, const char *state_dir, struct sea_error *error);
/* Completes every session and lets go of every producer. The loop then runs out, unless the caller has handles in it.
 */
void sea_daemon_stop(struct sea_daemon *daemon);
/* Runs the loop to its end, and frees all. */
void sea_daemon_finish(struct sea_daemon *daemon);
