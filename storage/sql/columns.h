/* columns.h: what each event table holds. module.c walks the rows. */
#pragma once

#include "storage/read/virtual_table.h"

/* A table with durations has this hidden column after those that it lists. */
#define SEA_SQL_END_NAME "ts+dur"

#define SEA_SQL_COLUMNS(X) \
    X(ID, "id INTEGER") \
    X(EVENT_ID, "event_id INTEGER") \
    X(TS, "ts INTEGER") \
    X(DUR, "dur INTEGER") \
    X(NAME, "name TEXT") \
    X(DOMAIN, "domain TEXT") \
    X(KIND, "kind TEXT") \
    X(SCOPE, "scope TEXT") \
    X(FILE, "file TEXT") \
    X(LINE, "line INTEGER") \
    X(DEPTH, "depth INTEGER") \
    X(PARENT_ID, "parent_id INTEGER") \
    X(INCOMPLETE, "incomplete TEXT") \
    X(TRACK_ID, "track_id INTEGER") \
    X(UPID, "upid INTEGER") \
    X(UTID, "utid INTEGER") \
    X(PID, "pid INTEGER") \
    X(TID, "tid INTEGER") \
    X(COUNTER_VALUE, "value") \
    X(KEY, "key TEXT") \
    X(ARG_VALUE, "value") \
    X(FROM_ID, "from_id INTEGER") \
    X(TO_ID, "to_id INTEGER") \
    X(FLOW_KIND, "kind TEXT") \
    X(ADDRESS, "address INTEGER") \
    X(BYTES, "bytes INTEGER") \
    X(SLICE_ID, "slice_id INTEGER") \
    X(STACK_ID, "stack_id INTEGER") \
    X(WEIGHT, "weight INTEGER") \
    X(ENCLOSING_ID, "slice_id INTEGER") \
    X(CPU, "cpu INTEGER") \
    X(END_STATE, "end_state TEXT") \
    X(PRIORITY, "priority INTEGER") \
    X(NEXT_UTID, "next_utid INTEGER") \
    X(STATE, "state TEXT") \
    X(CAUSE, "cause TEXT") \
    X(WAKER_UTID, "waker_utid INTEGER") \
    X(PREEMPTER_UTID, "preempter_utid INTEGER") \
    X(SYSTEM, "system TEXT") \
    X(END, "[ts+dur] BLOB HIDDEN") /* as a sum, it turns no text into a number */

#define SEA_AS_SQL_COLUMN(id, declaration) SEA_SQL_##id,
enum sea_sql_column { SEA_SQL_NONE, SEA_SQL_COLUMNS(SEA_AS_SQL_COLUMN) };

struct sea_sql_table {
    const char *name;
    unsigned types;       /* of the events that give its rows */
    bool has_annotations; /* a row is not an event but each annotation of annotation_type on it */
    enum sea_annotation_type annotation_type;
    enum sea_sql_column columns[20]; /* up to the first SEA_SQL_NONE */
};

/* Ends with a null name. */
enum { SEA_SQL_TABLE_COUNT = 11 };
extern const struct sea_sql_table sea_sql_tables[SEA_SQL_TABLE_COUNT + 1];

/* By SQLite's number for it. */
static inline enum sea_sql_column sea_sql_column_at(const struct sea_sql_table *shape, int index)
{
    return index < 0 ? SEA_SQL_NONE : shape->columns[index] ? shape->columns[index] : SEA_SQL_END;
}

/* Whether few rows share a value of it, so that it leads from one event to another. */
static inline bool sea_sql_is_link(enum sea_sql_column column)
{
    return column == SEA_SQL_ARG_VALUE || column == SEA_SQL_COUNTER_VALUE || column == SEA_SQL_PARENT_ID ||
           column == SEA_SQL_FROM_ID || column == SEA_SQL_SLICE_ID;
}

struct sea_sql_row {
    const struct sea_batch *batch;
    size_t index;
    const struct sea_annotation *annotation;
};

const char *sea_sql_declaration(enum sea_sql_column column);
/* SQLITE_INTEGER or SQLITE_TEXT, or 0 for a column that takes any. */
int sea_sql_type(enum sea_sql_column column);
/* Text lasts until the reader looks up another label. The key of an array's element lacks its index. */
struct sea_value sea_sql_value(struct sea_reader *reader, const struct sea_sql_row *row, enum sea_sql_column column);
/* KEY[INDEX], for sqlite3_free(). */
char *sea_sql_element_key(struct sea_reader *reader, const struct sea_annotation *arg);
void sea_sql_give(sqlite3_context *result, struct sea_reader *reader, const struct sea_sql_row *row,
                  enum sea_sql_column column);

/* As sea_vtab_add(), with the columns up to the first SEA_SQL_NONE. */
int sea_sql_add_table(sqlite3 *db, const char *name, const enum sea_sql_column *columns,
                      const struct sea_vtab_kind *kind, struct sea_reader *reader, const void *context,
                      struct sea_error *error);
/* The one event table whose rows are not events. */
int sea_sql_add_slice_states(sqlite3 *db, struct sea_reader *reader, struct sea_error *error);
