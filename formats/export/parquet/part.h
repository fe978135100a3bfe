/* part.h: one addition to a data set. A finished session is one part, and a running one gets a part each time.
 *
 * What earlier parts hold is in the tables shipped_* of the reader's temporary database, which is loaded from the data
 * set and committed with the part's files. */
#pragma once

#include "storage/read/reader.h"

struct sea_data_set {
    const char *folder; /* which exists */
    char **without;     /* an stb_ds array of the tables to leave out */
    /* Told the share done, now and then. Returning false ends the work with a failure. */
    bool (*progress)(double done);
};

struct sea_part {
    const struct sea_data_set *set;
    struct sea_reader *reader; /* in one transaction */
    struct sea_reader *names;  /* for labels and stacks; it sees the symbols that were resolved after `reader` began */
    const char *staging;       /* the folder for the part's files */
    char session_id[17];
    int64_t number; /* from 1 */
    int64_t from_ts, end_ts, wall_offset_ns;
    bool is_running; /* open slices wait for a later part */
    bool is_last;
    bool is_recording; /* and not an import or a snapshot */

    struct sea_page_queue *pages;
    struct sea_stack_paths *paths;
    uint64_t rows;
    /* After the first failure, which is the one reported, nothing more is written. */
    bool has_failed;
    struct sea_error error;
};

void sea_part_fail(struct sea_part *part, const char *format, ...) SEA_PRINTF(2);

/* On the reader's database, with SQLite's own printf. The first runs any number of statements. */
void sea_part_run(struct sea_part *part, const char *format, ...);
/* The first column of the first row, or 0. */
int64_t sea_part_select(struct sea_part *part, const char *format, ...);

/* Steps a statement, which may be NULL, and resets it after the last row or any failure. */
bool sea_part_next_row(struct sea_part *part, sqlite3_stmt *statement);

/* Numbers that one part leaves for the next. 0 until they are set. */
int64_t sea_part_mark(struct sea_part *part, const char *key);
void sea_part_set_mark(struct sea_part *part, const char *key, int64_t value);

/* Before the reader's transaction, and after it. A missing file loads as the state before the first part. */
void sea_part_load_state(struct sea_part *part, const char *path);
void sea_part_save_state(struct sea_part *part, const char *path);
