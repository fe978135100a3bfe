/* channel.h: one of a program's own recordings. It has a session for each time that it was active. */
#pragma once

#include "client/seactl/channels/linux/settings.h"

/* Does not exist when zeroed. */
struct sea_kept_channel {
    char *name; /* the program's for it, and the pid */
    int pid;
    struct sea_map settings;
    char **sessions; /* an stb_ds array of names */
    bool is_active, has_reported;
};

int sea_kept_activate(struct sea_kept_channel *channel, struct sea_error *error);
int sea_kept_deactivate(struct sea_kept_channel *channel, struct sea_error *error);
/* Both are about all that it has recorded so far. */
int sea_kept_flush(struct sea_kept_channel *channel, struct sea_error *error);
int sea_kept_report(struct sea_kept_channel *channel, const char *options, int fd, struct sea_error *error);
/* Delivers what it was asked to, with any report on `fd` unless that is -1. If it cannot, its sessions stay. */
int sea_kept_delete(struct sea_kept_channel *channel, int fd, struct sea_error *error);
