/* helper.h: the process that records a program for the program itself; see proto/channel.h.
 * Both functions return 0 or a negative errno, and may change errno. */
#pragma once

#include "client/collector/core/os.h"
#include "proto/channel.h"

/* Needs the process lock. -ECHILD in the first process of a container, and -ENOENT if seactl is not installed. */
int sea_helper_start(struct sea_channel *helper);
/* `attached_fd` is -1 for none, and `patience_ms` -1 for no limit. */
int sea_helper_ask(const struct sea_channel *helper, const struct sea_channel_request *request, int attached_fd,
                   struct sea_channel_reply *reply, int patience_ms);
