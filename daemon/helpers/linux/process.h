/* process.h: the daemon's side of a helper program that runs beside a session. Event-loop thread only. */
#pragma once

#include "base/error.h"
#include "daemon/helpers/linux/message.h"

#include <uv.h>

struct sea_helper;

struct sea_helper_options {
    const char *program; /* in the folder of helpers */
    char **arguments;    /* an stb_ds array, without the program's name */
    char **environment;  /* an stb_ds array */
    const int *fds;      /* an stb_ds array; the helper has them from descriptor 3 on */
    /* The body is aligned to 8 bytes. Returns false for a malformed message, which ends the helper. */
    bool (*on_message)(void *context, uint32_t type, const void *body_untrusted, size_t bytes);
    /* The helper has ended or has broken the protocol. The callee must stop it. */
    void (*on_failure)(void *context);
    void *context;
};

struct sea_helper *sea_helper_start(uv_loop_t *loop, const struct sea_helper_options *options, struct sea_error *error);
/* Kills it. No callback follows, and its memory is freed on a later turn of the loop. Accepts NULL. */
void sea_helper_stop(struct sea_helper *helper);

int32_t sea_helper_pid(const struct sea_helper *helper);
/* Borrows `fd`, which may be -1. Never blocks: a helper that does not take the message fails. */
void sea_helper_send(struct sea_helper *helper, uint32_t type, const void *body, size_t bytes, int fd);
/* While it is paused, its messages wait in the socket. */
void sea_helper_pause(struct sea_helper *helper, bool is_paused);
/* Blocks the loop until some messages have been handled, and returns false if `deadline_ts` comes first. */
bool sea_helper_wait(struct sea_helper *helper, int64_t deadline_ts);
