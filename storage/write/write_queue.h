/* write_queue.h: the thread that compresses chunks and writes a session's file, so that no caller waits for the disk.
 * One thread feeds it. Statements run in the order given, and take effect together at each commit. */
#pragma once

#include "storage/format/chunk.h"
#include "storage/format/schema.h"

#include <sqlite3.h>

struct sea_write_queue;

/* Blocks. Fails if the file exists. */
int sea_write_queue_create(const char *path, enum sea_page_size page_bytes, struct sea_write_queue **out,
                           struct sea_error *error);

/* `sql` must be a literal. The values are copied. */
void sea_write_queue_put(struct sea_write_queue *write_queue, const char *sql, const struct sea_value *values,
                         size_t count);
#define SEA_QUEUE_SQL(write_queue, sql, ...) \
    sea_write_queue_put(write_queue, sql, (const struct sea_value[]){ __VA_ARGS__ }, \
                        sizeof((const struct sea_value[]){ __VA_ARGS__ }) / sizeof(struct sea_value))

/* Queues a statement whose last two parameters become the bits of the columns' labels, and the packed columns. */
void sea_write_queue_put_chunk(struct sea_write_queue *write_queue, const char *sql, const struct sea_value *values,
                               size_t count, const struct sea_bytes columns[SEA_COLUMN_COUNT]);
/* Only while more than this is queued are chunks packed by the caller. */
void sea_write_queue_allow_lag(struct sea_write_queue *write_queue, size_t bytes);
void sea_write_queue_commit(struct sea_write_queue *write_queue);

/* Runs on the write queue's thread, in its turn, with a copy of the argument's bytes. Returns SQLite's code. */
typedef int sea_write_task(sqlite3 *db, void *argument);
void sea_write_queue_call(struct sea_write_queue *write_queue, sea_write_task *task, const void *argument,
                          size_t bytes);
/* Runs a task right after a commit, outside any transaction, and even if writing has failed. */
void sea_write_queue_call_between(struct sea_write_queue *write_queue, sea_write_task *task, const void *argument,
                                  size_t bytes);

struct sea_write_queue_status {
    size_t queued_bytes;
    uint64_t file_bytes; /* once all that has been written is in the main file */
    bool disk_is_nearly_full;
    bool has_failed; /* all since the last commit is lost, and so is all that follows */
};
struct sea_write_queue_status sea_write_queue_status(struct sea_write_queue *write_queue);

/* Blocks until all is written, then frees the write queue. Returns as sea_schema_seal() does, or -1 after a
 * failure to write. */
int sea_write_queue_close(struct sea_write_queue *write_queue, struct sea_error *error);
