/* reader_private.h: what the parts of the reader share. */
#pragma once

#include "base/map.h"
#include "storage/read/reader.h"

enum { SEA_CACHED_LABELS = 16384, SEA_CACHED_LABEL_BLOCKS = 256, SEA_CACHED_TRACKS = 4096 };

/* tail_tables.c */
struct sea_open_chunks {
    sqlite3 *db;                 /* in memory; NULL if the session is sealed */
    int64_t last_stored, end_ts; /* of the commit that is shown. The open chunks have the ids after `last_stored`. */
    bool is_loaded, has_open_states;
    size_t users; /* scans and cursors, which need those ids to stay */
};
int sea_add_tail_tables(struct sea_reader *reader, struct sea_error *error);

/* reader_labels.c and label_table.c */
struct sea_cached_label_blocks {
    bool exist; /* known once `label` has turned out to be virtual, which it may become while the session records */
    struct sea_label_block cached[SEA_CACHED_LABEL_BLOCKS]; /* by the id's low bits */
    struct sea_label_block *recent[8];                      /* of those that were read for the first time */
    size_t reads;
};
#define SEA_SELECT_LABELS(table) "SELECT id, name, domain, kind, symbol_id FROM " table " WHERE id BETWEEN ? AND ?"
int sea_add_label_table(sqlite3 *db, struct sea_reader *reader, struct sea_error *error);
void sea_reader_drop_labels(struct sea_reader *reader);

struct sea_reader {
    sqlite3 *db;
    struct sea_open_chunks tail;
    struct sea_summary summary;
    struct sea_map statements;
    bool groups_numbers;
    struct sea_label_info *labels[SEA_CACHED_LABELS]; /* by the id's low bits; each is one block with its texts */
    uint32_t last_label_read, labels_read_ahead;
    struct sea_cached_label_blocks label_blocks;
    bool has_damaged_labels; /* which fails the scan that is under way */
    struct sea_track_info tracks[SEA_CACHED_TRACKS];
    size_t more_batches, most_more_batches; /* than usual are kept */
    struct sea_map loaded;      /* the first ids of the last `most_more_batches` that were loaded to be pinned */
    struct sea_pinned **pinned; /* the least recently used first */
    /* Of samples, below SEA_MIDDLE_SAMPLE_STACK and from it on. They are loaded when they are first asked for. */
    struct sea_stack_run {
        struct sea_stack_node *nodes;
        uint32_t first_id;
    } stacks[2];
    struct sea_map symbols; /* by id */
    struct sea_map ranks;   /* by upid, those that globals give */
    bool knows_ranks;
};

/* False if the tracks alone rule out events of these types, which saves reading a page for each chunk. */
bool sea_reader_may_have(struct sea_reader *reader, unsigned types);

bool sea_reader_has_pins(const struct sea_reader *reader);
void sea_reader_forget_batches(struct sea_reader *reader); /* that are not pinned */
void sea_reader_drop_batches(struct sea_reader *reader);
void sea_reader_drop_stacks(struct sea_reader *reader);

/* Both return -1 for damage. sea_reader_finish() ends a statement whose last step gave `rc`. */
int sea_reader_damaged(const struct sea_reader *reader, const char *cause, struct sea_error *error);
int sea_reader_finish(struct sea_reader *reader, sqlite3_stmt *statement, int rc, struct sea_error *error);

struct sea_chunk_order {
    int64_t id, events;
    bool may_be_bare;
};

/* Each returns 1, or 0 if there is no such chunk. */
int sea_reader_load(struct sea_reader *reader, const struct sea_chunk_order *order, struct sea_batch *batch,
                    struct sea_error *error);
int sea_reader_load_around(struct sea_reader *reader, int64_t event_id, struct sea_batch *batch,
                           struct sea_error *error);

/* Another reader of the same file, to load closed chunks with. NULL if there can be none. */
struct sea_reader *sea_reader_twin(struct sea_reader *reader);

/* Hands out the chunks that `choose` orders, and then the end or a failure, in that order. Only the caller's thread
 * chooses. If it reads ahead, other threads load beside that one. Both functions return as sea_scan_next(). */
struct sea_readahead;
typedef int sea_chunk_chooser(void *context, struct sea_chunk_order *order, struct sea_error *error);
struct sea_readahead *sea_readahead_new(struct sea_reader *reader, bool reads_ahead, sea_chunk_chooser *choose,
                                        void *context);
int sea_readahead_next(struct sea_readahead *readahead, const struct sea_batch **batch, struct sea_error *error);
void sea_readahead_free(struct sea_readahead *readahead); /* accepts NULL */
