/* source.h: where a session's events come from: traced processes, ftrace, ETW. daemon.c lists the kinds of source.
 * A session starts its sources in that order, and flushes and stops them in the reverse order. */
#pragma once

#include "daemon/session/sink.h"

#include <uv.h>

struct sea_session;

/* What a source is created from. The options and the session outlive the source; the owner does not. */
struct sea_source_setup {
    void *context; /* from the source's row in daemon.c */
    struct sea_session *session;
    const Sea__Ctl__Start *options;
    const struct sea_peer *owner;
    bool is_restricted; /* the owner has fewer rights than the daemon */
};

/* In the order of a source's life. All run on the event loop, except `prepare` and `free`, which may block.
 * `create`, `start`, `flush`, `stop` and `free` are required; any other may be NULL. */
struct sea_source_ops {
    /* Checks the options. Leaves `*source` NULL if they do not ask for this source. A source that it has stored there
     * is freed also after a failure. */
    int (*create)(const struct sea_source_setup *setup, void **source, struct sea_error *error);
    /* Does all that can fail, and records nothing yet. */
    int (*prepare)(void *source, struct sea_error *error);
    void (*start)(void *source, struct sea_sink *sink);

    /* Reads if it is time to. `may_read` is false while the disk lags behind: events then wait in the source, which
     * counts those that it has to drop. Returns a literal reason to stop the session, or NULL. */
    const char *(*poll)(void *source, bool may_read);
    /* When `poll` is due next, as a time of sea_now_ns(). It is called at least every 100 ms in any case. */
    int64_t (*next_poll_ts)(const void *source);
    /* Whether events wait that the source has had no time to read. A trigger's snapshot waits for them. */
    bool (*has_backlog)(const void *source);
    /* Reads all that has happened until now, before a snapshot. */
    void (*catch_up)(void *source);
    /* Writes the source's ledger before each commit, also before the one that follows `stop`. */
    void (*flush)(void *source, int64_t ts);

    /* The source's events end here. With a literal `loss_reason`, it may count unread events as lost. */
    void (*stop)(void *source, const char *loss_reason);
    /* For a source whose last events come after `stop`: calls back once they are stored. */
    void (*settle)(void *source, uv_loop_t *loop, void (*on_settled)(void *context), void *context);
    void (*free)(void *source);
};
