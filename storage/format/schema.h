/* schema.h: the session file as a SQLite database. docs/internals/session-format.md describes it. */
#pragma once

#include "storage/format/chunk.h"

#include <sqlite3.h>

#define SEA_FILE_EXTENSION ".seadb"

enum {
    SEA_APPLICATION_ID = 0x53454154, /* "SEAT" */
    SEA_FORMAT_VERSION = 2,          /* a session has version 1, which more programs read, until it needs a feature */
    SEA_FEATURE_SAMPLES = 1,
    SEA_FEATURE_TAIL = 2,
    SEA_FEATURE_LABEL_BLOCKS = 4,
    SEA_FEATURE_BINS = 8,
    SEA_KNOWN_FEATURES = 15,      /* a reader refuses a file that requires any other */
    SEA_OPEN_SCALE = 62,          /* of a slice whose end is not known yet */
    SEA_CHUNK_LABEL_BITS = 1024,  /* chunk.labels has the bit label % this for each event; NULL stands for all */
    SEA_CHUNK_NO_SPANS = 1 << 15, /* in chunk.types: all its slices are drawn on the track that stores them */
};

/* A time range is indexed by the power of two above its length and then by its start. A window then needs one
 * short range of the index for each power, however long the session. */
static inline int64_t sea_scale_of(int64_t ts, int64_t end_ts)
{
    return end_ts > ts ? 64 - __builtin_clzll((uint64_t)(end_ts - ts)) : 0;
}

#define SEA_CHUNK_COLUMNS \
    "id INTEGER PRIMARY KEY, first_id INTEGER, events INTEGER, types INTEGER, scale INTEGER, ts INTEGER," \
    " end_ts INTEGER, depth INTEGER, parent_id INTEGER, codec INTEGER, labels BLOB, data BLOB"
#define SEA_CROSSING_COLUMNS \
    "id INTEGER PRIMARY KEY, scale INTEGER, ts INTEGER, end_ts INTEGER, incomplete INTEGER, label INTEGER," \
    " track_id INTEGER, depth INTEGER, parent_id INTEGER"
#define SEA_CREATE_CHUNK_TABLES \
    "CREATE TABLE chunk(" SEA_CHUNK_COLUMNS ");" \
    "CREATE INDEX chunk_by_time ON chunk(scale, ts, end_ts);" \
    "CREATE INDEX chunk_by_event ON chunk(first_id, events, types, ts, end_ts);" \
    "CREATE TABLE crossing(" SEA_CROSSING_COLUMNS ");" \
    "CREATE INDEX crossing_by_time ON crossing(scale, ts, end_ts);"
#define SEA_INSERT_CHUNK "INSERT INTO chunk VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
#define SEA_INSERT_CROSSING "INSERT INTO crossing VALUES(?, ?, ?, NULL, ?, ?, ?, ?, ?)"

/* The values of SEA_INSERT_CHUNK that come before the labels and the data. */
enum { SEA_CHUNK_ROW_VALUES = 10 };
void sea_chunk_row_values(int64_t id, const struct sea_chunk_row *row, struct sea_value values[SEA_CHUNK_ROW_VALUES]);

/* Large pages take a fifth off the CPU time of a busy recording, and make an empty session 300 KiB larger. */
enum sea_page_size { SEA_SMALL_PAGES = 4096, SEA_LARGE_PAGES = 16384 };

/* Turns an empty database into an empty session in WAL mode. */
int sea_schema_create(sqlite3 *db, enum sea_page_size page_bytes, struct sea_error *error);

/* Gives a session SEA_FEATURE_SAMPLES, within a transaction. Returns SQLite's code. */
int sea_schema_add_samples(sqlite3 *db);
/* The same for SEA_FEATURE_LABEL_BLOCKS and SEA_FEATURE_BINS, as tasks of the write queue. */
int sea_schema_add_label_blocks(sqlite3 *db, void *nothing);
int sea_schema_add_bins(sqlite3 *db, void *nothing);

/* Opens a session that anyone may have made. Refuses other files, newer formats and anything that would run SQL. */
int sea_schema_open(const char *path, int flags, sqlite3 **db, struct sea_error *error);

/* A thread's state goes into a chunk only when it ends. Until then it is a row here, as of the last commit. */
#define SEA_CREATE_OPEN_STATES \
    "CREATE TABLE IF NOT EXISTS open_state(track_id INTEGER PRIMARY KEY, id INTEGER, ts INTEGER, incomplete INTEGER," \
    " state INTEGER, cause INTEGER, cpu INTEGER, priority INTEGER, peer INTEGER, takes_over INTEGER)"
/* Stores each row as a chunk, and drops the table. Call it within a transaction. Returns SQLite's
 * code. */
int sea_store_open_states(sqlite3 *db);
/* Only adds their chunks, to `into`. If that has none, their ids follow `last_chunk`. */
int sea_copy_open_states(sqlite3 *db, sqlite3 *into, int64_t last_chunk);

/* Makes the open chunks of tail.h ordinary ones, and drops their table. Call it within a transaction. Returns SQLite's
 * code. */
int sea_tail_store(sqlite3 *db);

/* Leaves a session as one plain file, marked interrupted for `reason` if it was not ended. Returns 1 where all is
 * stored but a reader keeps the write-ahead log from going; a later call removes it. */
int sea_schema_seal(sqlite3 *db, const char *reason, struct sea_error *error);
int sea_session_seal(const char *path, const char *reason, struct sea_error *error);

/* The file with its write-ahead log. */
uint64_t sea_session_bytes(const char *path);
int sea_session_remove(const char *path, struct sea_error *error);

void sea_bind(sqlite3_stmt *statement, int index, const struct sea_value *value);
/* Each runs one statement, and returns SQLite's code. The first leaves it reset. */
int sea_run_statement(sqlite3_stmt *statement, const struct sea_value *values, size_t count);
int sea_execute(sqlite3 *db, const char *sql, const struct sea_value *values, size_t count);
/* The first column of the first row, or 0. */
int64_t sea_select_int(sqlite3 *db, const char *sql);
struct sea_bytes sea_blob_at(sqlite3_stmt *row, int column);
bool sea_has_table(sqlite3 *db, const char *name);
