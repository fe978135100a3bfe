/* reader_private.h: what the parts of the reader share. */
#pragma once

#include "base/map.h"
#include "storage/read/reader.h"

enum { SEA_CACHED_LABELS = 16384, SEA_CACHED_TRACKS = 4096 };

struct sea_reader {
    sqlite3 *db;
    struct sea_summary summary;
    struct sea_map statements;
    bool groups_numbers;
    struct sea_label_info *labels[SEA_CACHED_LABELS]; /* by the id's low bits */
    struct sea_track_info tracks[SEA_CACHED_TRACKS];
    struct sea_pinned **pinned;    /* the least recently used first */
    struct sea_stack_node *stacks; /* of samples, from `first_stack` on; loaded when they are first asked for */
    uint32_t first_stack;
    struct sea_map symbols; /* by id */
    struct sea_map ranks;   /* by upid, those that globals give */
    bool knows_ranks;
    struct sea_map open_states; /* by track */
};

void sea_reader_drop_batches(struct sea_reader *reader);
void sea_reader_drop_stacks(struct sea_reader *reader);

/* Both return -1 for damage. sea_reader_finish() ends a statement whose last step gave `rc`. */
int sea_reader_damaged(const struct sea_reader *reader, const char *cause, struct sea_error *error);
int sea_reader_finish(struct sea_reader *reader, sqlite3_stmt *statement, int rc, struct sea_error *error);
struct sea_bytes sea_blob_at(sqlite3_stmt *row, int column);

struct sea_chunk_order {
    int64_t id, events;
    bool may_be_bare;
};

/* Each returns 1, or 0 if there is no such chunk. */
int sea_reader_load(struct sea_reader *reader, const struct sea_chunk_order *order, struct sea_batch *batch,
                    struct sea_error *error);
int sea_reader_load_around(struct sea_reader *reader, int64_t event_id, struct sea_batch *batch,
                           struct sea_error *error);
int sea_reader_load_open_state(const struct sea_reader *reader, const struct sea_open_state *state,
                               struct sea_batch *batch, struct sea_error *error);

/* Another reader of the same file, to load chunks with. NULL if there can be none. */
struct sea_reader *sea_reader_twin(struct sea_reader *reader);

/* Hands out the chunks that `choose` orders, and then the end or a failure, in that order. Only the caller's thread
 * chooses. If it reads ahead, other threads load beside that one. Both functions return as sea_scan_next(). */
struct sea_readahead;
typedef int sea_chunk_chooser(void *context, struct sea_chunk_order *order, struct sea_error *error);
struct sea_readahead *sea_readahead_new(struct sea_reader *reader, bool reads_ahead, sea_chunk_chooser *choose,
                                        void *context);
int sea_readahead_next(struct sea_readahead *readahead, const struct sea_batch **batch, struct sea_error *error);
void sea_readahead_free(struct sea_readahead *readahead); /* accepts NULL */
