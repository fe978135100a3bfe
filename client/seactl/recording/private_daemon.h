/* private_daemon.h: a daemon for this process's own use, which its requests then go to. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

/* Empty when zeroed. */
struct sea_private_daemon {
    char *state_dir, *socket_dir, *socket_path;
    int pid;
};

/* Its sessions go in a new folder within `parent`, or within the temporary folder for NULL. */
int sea_private_daemon_start(struct sea_private_daemon *daemon, const char *parent, struct sea_error *error);
void sea_private_daemon_stop(struct sea_private_daemon *daemon);
/* Stops it, if it runs, and removes its sessions unless they are to be kept. */
void sea_private_daemon_release(struct sea_private_daemon *daemon, bool keeps_sessions);
