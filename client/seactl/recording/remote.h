/* remote.h: `seactl record` on another machine. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

struct sea_remote_job {
    const char *destination;
    const char *installation;  /* to copy there, or NULL for the machine's own, and failing that ours */
    char **options, **program; /* for its `seactl record`; both end with NULL */
    bool output_to_stderr;
    const char *session_path; /* where to bring the session */
};

/* Returns 1 with the session, or 0 if the other machine's seactl has said why there is none. */
int sea_record_remotely(const struct sea_remote_job *job, int *status, struct sea_error *error);
