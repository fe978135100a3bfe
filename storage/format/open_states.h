/* open_states.h: the state that each thread was in at a session's last commit. A state goes into a chunk only when it
 * ends, so until then it is a row of the table `open_state`, which a finished file does not have. */
#pragma once

#include <sqlite3.h>

#define SEA_CREATE_OPEN_STATES \
    "CREATE TABLE IF NOT EXISTS open_state(track_id INTEGER PRIMARY KEY, id INTEGER, ts INTEGER, incomplete INTEGER," \
    " state INTEGER, cause INTEGER, cpu INTEGER, priority INTEGER, peer INTEGER, takes_over INTEGER)"

/* Stores each row as a state that lasts, unfinished, until the session's end, and drops the table. Call it within a
 * transaction. Returns SQLite's code. */
int sea_store_open_states(sqlite3 *db);
