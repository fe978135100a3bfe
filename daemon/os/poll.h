/* poll.h: calls back on the loop while a descriptor is ready: a listener, a connection or a peer's exit_fd. */
#pragma once

#include <stdbool.h>
#include <uv.h>

struct sea_poll;
typedef void sea_poll_ready(void *context, bool has_failed);

/* Borrows the descriptor until sea_poll_close(). */
struct sea_poll *sea_poll_new(uv_loop_t *loop, int fd, void *context);
/* A watcher waits either to read or to write, so each call replaces the earlier callback. */
void sea_poll_reads(struct sea_poll *watcher, sea_poll_ready *on_ready);
void sea_poll_writes(struct sea_poll *watcher, sea_poll_ready *on_ready);
void sea_poll_stop(struct sea_poll *watcher);
/* Stops at once. `on_closed`, which may be NULL, gets the context later in the loop's turn. */
void sea_poll_close(struct sea_poll *watcher, void (*on_closed)(void *context));
