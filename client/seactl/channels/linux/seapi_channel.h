/* seapi_channel.h: the channel that saves a process into the folder that INTEL_SEA_SAVE_TO names. */
#pragma once

#include "client/seactl/recording/private_daemon.h"
#include "client/seactl/sessions/control.h"
#include "proto/channel.h"

struct sea_seapi_channel {
    int pid;
    struct sea_private_daemon *daemon; /* the helper's, which the first settings start */
    bool is_process_watched, keeps_sessions;
    char *folder, *busy_path; /* of the last settings that named one */
    int lock;
    Sea__Ctl__Reply *session; /* while one records */
};

/* Saves what is recorded, and goes on as a SEA_CHANNEL_SAVE_TO request says. A failure is noted in the folder too. */
int sea_seapi_channel_apply(struct sea_seapi_channel *channel, const struct sea_channel_request *request,
                            struct sea_error *error);
void sea_seapi_channel_save(struct sea_seapi_channel *channel);
/* Lets readers into the folder, who wait until then. */
void sea_seapi_channel_release(struct sea_seapi_channel *channel);
