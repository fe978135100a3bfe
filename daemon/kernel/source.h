/* source.h: the kernel's events for one session. Event-loop thread only, except where it says that a call blocks.
 * Every function takes NULL for a session that has no such events. */
#pragma once

#include "daemon/session/sink.h"

#include <uv.h>

struct sea_kernel_source;

/* Whether this daemon can trace the kernel. */
int sea_kernel_check(struct sea_error *error);
/* Removes what daemons that crashed have left in the kernel. Blocks if there is any. */
void sea_kernel_remove_leftovers(void);

/* Borrows the options. `is_restricted`: the owner has fewer rights than the daemon. */
int sea_kernel_source_new(const Sea__Ctl__Start *options, const struct sea_peer *owner, bool is_restricted,
                          struct sea_kernel_source **out, struct sea_error *error);
/* Blocks. Does all that can fail, and records nothing yet. */
int sea_kernel_source_prepare(struct sea_kernel_source *source, struct sea_error *error);
void sea_kernel_source_start(struct sea_kernel_source *source, struct sea_sink *sink);
/* Its events end here. */
void sea_kernel_source_finish(struct sea_kernel_source *source);
/* After that: calls back once all that the kernel still held is stored, which may be at once. */
void sea_kernel_source_settle(struct sea_kernel_source *source, uv_loop_t *loop, void (*on_settled)(void *context),
                              void *context);
/* Blocks. */
void sea_kernel_source_free(struct sea_kernel_source *source);

/* Reads if it is time to. While it may not, events wait in the kernel, which counts those that it has to drop.
 * Returns a reason to stop the session, or NULL. */
const char *sea_kernel_source_poll(struct sea_kernel_source *source, bool may_read);
uint64_t sea_kernel_source_patience_ms(const struct sea_kernel_source *source);
/* Reads, and writes the ledger, before the session commits. */
void sea_kernel_source_account(struct sea_kernel_source *source);
