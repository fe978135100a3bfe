/* channel_helper.h: what channels ask of the operating system. */
#pragma once

#include "client/collector/core/os.h"
#include "proto/channel.h"

/* Holds off cancellation and keeps errno, but lets signals through, as the helper may take long. */
struct sea_blocking {
    int cancel_state, saved_errno;
};
void sea_os_begin_blocking(struct sea_blocking *blocking);
void sea_os_end_blocking(const struct sea_blocking *blocking);

/* Both return 0 or a negative errno. The first needs the process lock. `attached_fd` is -1 for none. */
int sea_os_start_channel_helper(struct sea_channel *helper);
int sea_os_ask_channel_helper(const struct sea_channel *helper, const struct sea_channel_request *request,
                              int attached_fd, struct sea_channel_reply *reply);
bool sea_os_is_open(int fd);
