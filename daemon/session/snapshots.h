/* snapshots.h: saving a copy of a session, as a finished one of the same owner, while it goes on recording. */
#pragma once

#include "daemon/session/session.h"

struct sea_saving {
    struct sea_session *session;
    char *name;
    struct sea_snapshot *snapshot;     /* for more meta, until sea_saving_run() */
    struct sea_connection *connection; /* NULL for a trigger's */

    char *path;
    uv_work_t work;
    int result;
    struct sea_error error;
    struct sea_saving *prev, *next;
};

/* Right after a commit. The name is valid and free, or NULL for one made of the session's and the date. */
struct sea_saving *sea_saving_begin(struct sea_session *session, const char *name, int64_t from_ts,
                                    struct sea_error *error);
void sea_saving_run(struct sea_saving *saving, const char *reason);

/* Of all that was written until now, or of its `last_ns`. Answers `connection` once the file is complete. */
int sea_snapshot_on_request(struct sea_session *session, const char *name, uint64_t last_ns,
                            struct sea_connection *connection, struct sea_error *error);
