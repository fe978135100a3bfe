/* staging.h: how a part's files and its state enter the data set together, whenever the writer is killed.
 *
 * Each session has the folder _state/HOST/SESSION_ID, which query engines do not look into. The files are written in
 * its "staging" and synced. Renaming that to "commit" commits them. They are then moved to their places one by one, by
 * whoever next holds the lock. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

/* Beside the Parquet files, a part has one of these. */
#define SEA_STATE_FILE "state"
#define SEA_DONE_FILE "done"

struct sea_staging {
    const char *data_set;
    char *session_folder, *folder, *commit;
    int lock;
};

/* Returns 1 with an empty `folder`, 0 if the data set has all of the session, or -1. Close it in each case. */
int sea_staging_open(struct sea_staging *staging, const char *data_set, const char *host, const char *session_id,
                     struct sea_error *error);
int sea_staging_commit(const struct sea_staging *staging, struct sea_error *error);
void sea_staging_close(struct sea_staging *staging);

int sea_staging_recover(const char *data_set, const char *host, struct sea_error *error);

/* Where to stage the file that becomes TABLE/date=DATE/host=HOST/SESSION_ID-PART.parquet. The caller frees it. */
char *sea_staged_path(const char *staging, const char *table, const char *date, const char *host,
                      const char *session_id, int64_t part);
