/* daemon.h: the daemon's parts, wired together. One event loop owns them all; only creating, writing and closing files
 * happens on other threads. */
#pragma once

#include "daemon/server/config.h"
#include "daemon/server/server.h"

struct sea_daemon {
    uv_loop_t loop;
    uv_timer_t retention_timer;
    struct sea_sessions sessions;
    struct sea_producers producers;
    struct sea_server *server;
};

/* `daemon` is zeroed. A private one serves one `seactl record`: it logs only failures and obeys only its own user. */
int sea_daemon_open(struct sea_daemon *daemon, const char *state_dir, bool is_private, struct sea_error *error);
/* Hands each part its limits. Call it before the loop runs, and after the settings are reloaded. */
void sea_daemon_configure(struct sea_daemon *daemon, const struct sea_config *config, uint64_t max_descriptors);
/* Completes every session and ends every producer. The loop then runs out, unless the caller has handles in it. */
void sea_daemon_stop(struct sea_daemon *daemon);
/* Runs the loop to its end, and frees all. */
void sea_daemon_finish(struct sea_daemon *daemon);
