/* poll.h: calls back on the loop for as long as a descriptor is ready: a listener, a connection or a peer's exit_fd.
 */
#pragma once

#include <stdbool.h>
#include <uv.h>

struct sea_lookout;
typedef void sea_lookout_ready(void *context, bool has_failed);

/* Borrows the descriptor until sea_lookout_close(). */
struct sea_lookout *sea_lookout_new(uv_loop_t *loop, int fd, void *context);
/* Each replaces the one before. */
void sea_lookout_reads(struct sea_lookout *lookout, sea_lookout_ready *on_ready);
void sea_lookout_writes(struct sea_lookout *lookout, sea_lookout_ready *on_ready);
void sea_lookout_stop(struct sea_lookout *lookout);
/* Stops at once. `on_closed`, which may be NULL, gets the context later in the loop's turn. */
void sea_lookout_close(struct sea_lookout *lookout, void (*on_closed)(void *context));
