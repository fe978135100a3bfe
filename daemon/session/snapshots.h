/* snapshots.h: saving a copy of a session, as a finished one of the same owner, while it goes on recording. */
#pragma once

#include "daemon/catalog/catalog.h"
#include "storage/policy/policy.h"
#include "storage/write/writer.h"

/* Tells how a start, a stop or a snapshot has ended. Exactly one of `session` and `error` is NULL. */
struct sea_completion {
    void (*call)(void *context, const Sea__Ctl__Session *session, const struct sea_error *error);
    void *context;
};

/* What the snapshots of one session share. */
struct sea_snapshots {
    uv_loop_t *loop;
    const struct sea_reservation *original;
    struct sea_writer *writer;
    unsigned saving;
    void (*on_ended)(void *context); /* after each snapshot's completion */
    void *context;
};

struct sea_snapshot_request {
    const char *name; /* valid and free, or NULL for one made of the session's and the date */
    const char *reason;
    int64_t from_ts;
    void (*add_meta)(void *context, struct sea_snapshot *snapshot); /* or NULL; gets the completion's context */
    struct sea_completion completion;
};

/* Call it right after a commit. Unless it fails, the completion follows once the file is whole. */
int sea_snapshots_save(struct sea_snapshots *snapshots, const struct sea_snapshot_request *request,
                       struct sea_error *error);
