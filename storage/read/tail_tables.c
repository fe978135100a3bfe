/* The tables `chunk` and `crossing` of a session that is not sealed. They hide the file's own, and add the open chunks
 * of its tail from a database in memory. They show the chunks of one commit, so that none is seen twice or missed when
 * the writer closes it. */
#include "storage/read/reader_private.h"

#include "storage/format/tail.h"
#include "storage/read/virtual_table.h"

enum { STORED, OPEN, SOURCES };
enum { IS_ORDERED = 1, IS_DESCENDING = 2, BY_FIRST_ID = 4 }; /* the bits of a plan; its text is the query */

struct table {
    struct sea_vtab base;
    struct sea_map idle; /* by query: statements that no cursor has, as a subquery opens a cursor for each outer row */
};

struct cursor {
    struct sea_vtab_cursor base;
    const char *query;
    sqlite3_stmt *rows[SOURCES];
    bool has_row[SOURCES];
    int plan, source;
};

static int load(struct sea_reader *reader)
{
    struct sea_open_chunks *tail = &reader->tail;
    sqlite3_stmt *row = sea_reader_select(
        reader, "SELECT (SELECT max(id) FROM main.chunk), (SELECT value FROM meta WHERE key = 'end_ts')", 0, 0);
    int rc = sqlite3_step(row); /* its transaction lasts until the reset */
    if (rc == SQLITE_ROW) {
        int64_t last_stored = sqlite3_column_int64(row, 0), end_ts = sqlite3_column_int64(row, 1);
        rc = SQLITE_OK;
        if (!tail->is_loaded || last_stored != tail->last_stored || end_ts != tail->end_ts) {
            sea_reader_forget_batches(reader);
            rc = sqlite3_exec(tail->db, "DELETE FROM chunk; DELETE FROM crossing", NULL, NULL, NULL);
            rc = rc == SQLITE_OK ? sea_tail_copy(reader->db, tail->db, last_stored) : rc;
            if (rc == SQLITE_OK && tail->has_open_states)
                rc = sea_copy_open_states(reader->db, tail->db, last_stored);
        }
        *tail = (struct sea_open_chunks){ tail->db,        last_stored,           end_ts,
                                          rc == SQLITE_OK, tail->has_open_states, tail->users };
    }
    sqlite3_reset(row);
    return rc;
}

void sea_reader_refresh(struct sea_reader *reader)
{
    if (reader->tail.is_loaded && !reader->tail.users && !sea_reader_has_pins(reader))
        load(reader); /* after a failure, the next query tries again and reports it */
}

static void show_open_states(struct sea_reader *reader, bool shows)
{
    reader->tail.is_loaded &= reader->tail.has_open_states == shows;
    reader->tail.has_open_states = shows;
}

void sea_reader_add_open_states(struct sea_reader *reader)
{
    show_open_states(reader, true);
}

void sea_reader_drop_open_states(struct sea_reader *reader)
{
    show_open_states(reader, false);
}

static const char *sign_of(int op)
{
    static const char *const signs[] = { [SQLITE_INDEX_CONSTRAINT_EQ] = "=",
                                         [SQLITE_INDEX_CONSTRAINT_GT] = ">",
                                         [SQLITE_INDEX_CONSTRAINT_LE] = "<=",
                                         [SQLITE_INDEX_CONSTRAINT_LT] = "<",
                                         [SQLITE_INDEX_CONSTRAINT_GE] = ">=" };
    return (size_t)op < SEA_COUNT(signs) ? signs[op] : NULL;
}

static int choose_plan(sqlite3_vtab *base, sqlite3_index_info *info)
{
    const struct sea_vtab *table = (struct sea_vtab *)base;
    bool is_chunk = strcmp(table->context, "chunk") == 0;
    char *all = sea_asprintf("SELECT * FROM %s", (const char *)table->context);
    sqlite3_stmt *names;
    int rc = sqlite3_prepare_v2(table->reader->tail.db, all, -1, &names, NULL), parameters = 1;
    free(all);
    if (rc != SQLITE_OK)
        return rc;
    sqlite3_str *query = sqlite3_str_new(NULL);
    sqlite3_str_appendall(query, "SELECT id");
    for (int i = 1; i < sqlite3_column_count(names); i++)
        sqlite3_str_appendf(query, ", %s", info->colUsed >> i & 1 ? sqlite3_column_name(names, i) : "NULL");
    sqlite3_str_appendf(query, " FROM main.%s WHERE %s", table->context, is_chunk ? "+id <= ?1" : "?1 NOTNULL");
    info->estimatedRows = 1000000;
    for (int i = 0; i < info->nConstraint; i++) {
        const struct sqlite3_index_constraint *constraint = &info->aConstraint[i];
        if (!constraint->usable || constraint->iColumn < 0 || !sign_of(constraint->op))
            continue;
        info->aConstraintUsage[i].argvIndex = parameters++;
        sqlite3_str_appendf(query, " AND %s %s ?%d", sqlite3_column_name(names, constraint->iColumn),
                            sign_of(constraint->op), parameters);
        info->estimatedRows = SEA_MAX(info->estimatedRows / 1000, 1);
    }
    int order = info->nOrderBy == 1 ? info->aOrderBy->iColumn : -1;
    if ((info->orderByConsumed = order == 0 || (order == 1 && is_chunk))) {
        info->idxNum = IS_ORDERED | (info->aOrderBy->desc ? IS_DESCENDING : 0) | (order ? BY_FIRST_ID : 0);
        sqlite3_str_appendf(query, " ORDER BY %s%s", sqlite3_column_name(names, order),
                            info->aOrderBy->desc ? " DESC" : "");
    }
    sqlite3_finalize(names);
    info->estimatedCost = (double)info->estimatedRows;
    info->idxStr = sqlite3_str_finish(query);
    info->needToFreeIdxStr = true;
    return info->idxStr ? SQLITE_OK : SQLITE_NOMEM;
}

static void release_cursor(sqlite3_vtab_cursor *base)
{
    struct cursor *cursor = (struct cursor *)base;
    if (!cursor->query)
        return;
    sqlite3_stmt **idle = sea_map_find_or_add(&((struct table *)base->pVtab)->idle, cursor->query,
                                              strlen(cursor->query) + 1, sizeof(cursor->rows));
    for (int source = 0; source < SOURCES; source++) {
        sqlite3_reset(cursor->rows[source]);
        sqlite3_finalize(idle[source]);
        idle[source] = cursor->rows[source];
    }
    cursor->query = NULL;
    cursor->base.reader->tail.users--;
}

static void release_table(sqlite3_vtab *base)
{
    struct sea_map *idle = &((struct table *)base)->idle;
    for (sqlite3_stmt **rows = sea_map_first(idle); rows; rows = sea_map_next(rows))
        for (int source = 0; source < SOURCES; source++)
            sqlite3_finalize(rows[source]);
    sea_map_clear(idle);
}

static int step(struct cursor *cursor, int source)
{
    int rc = sqlite3_step(cursor->rows[source]);
    cursor->has_row[source] = rc == SQLITE_ROW;
    cursor->source = cursor->has_row[STORED] ? STORED : OPEN;
    if (cursor->plan & IS_ORDERED && cursor->has_row[STORED] && cursor->has_row[OPEN]) {
        int column = cursor->plan & BY_FIRST_ID ? 1 : 0;
        bool open_is_less =
            sqlite3_column_int64(cursor->rows[OPEN], column) < sqlite3_column_int64(cursor->rows[STORED], column);
        cursor->source = open_is_less == !(cursor->plan & IS_DESCENDING) ? OPEN : STORED;
    }
    return rc == SQLITE_ROW || rc == SQLITE_DONE ? SQLITE_OK : rc;
}

static int filter(sqlite3_vtab_cursor *base, int plan, const char *query, int argc, sqlite3_value **argv)
{
    struct cursor *cursor = (struct cursor *)base;
    struct sea_reader *reader = cursor->base.reader;
    release_cursor(base);
    int rc = reader->tail.is_loaded ? SQLITE_OK : load(reader);
    if (rc != SQLITE_OK)
        return rc;
    sqlite3_stmt **idle =
        sea_map_find_or_add(&((struct table *)base->pVtab)->idle, query, strlen(query) + 1, sizeof(cursor->rows));
    *cursor = (struct cursor){ cursor->base, sea_map_key(idle), { idle[STORED], idle[OPEN] }, .plan = plan };
    idle[STORED] = idle[OPEN] = NULL;
    reader->tail.users++;
    for (int source = 0; rc == SQLITE_OK && source < SOURCES; source++) {
        sqlite3_stmt **rows = &cursor->rows[source];
        if (!*rows && (rc = sqlite3_prepare_v2(source == STORED ? reader->db : reader->tail.db, query, -1, rows, NULL)))
            break;
        sqlite3_bind_int64(*rows, 1, source == STORED ? reader->tail.last_stored : INT64_MAX);
        for (int i = 0; i < argc; i++)
            sqlite3_bind_value(*rows, i + 2, argv[i]);
        rc = step(cursor, source);
    }
    return rc;
}

static int next(sqlite3_vtab_cursor *cursor)
{
    return step((struct cursor *)cursor, ((struct cursor *)cursor)->source);
}

static int is_at_end(sqlite3_vtab_cursor *base)
{
    const struct cursor *cursor = (struct cursor *)base;
    return !cursor->has_row[cursor->source];
}

static int give_column(sqlite3_vtab_cursor *base, sqlite3_context *result, int column)
{
    const struct cursor *cursor = (struct cursor *)base;
    sqlite3_result_value(result, sqlite3_column_value(cursor->rows[cursor->source], column));
    return SQLITE_OK;
}

static int give_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid)
{
    const struct cursor *cursor = (struct cursor *)base;
    *rowid = sqlite3_column_int64(cursor->rows[cursor->source], 0);
    return SQLITE_OK;
}

int sea_reader_use_temp_tables(struct sea_reader *reader, bool uses)
{
    const char *sql = uses ? "CREATE VIRTUAL TABLE IF NOT EXISTS temp.chunk USING chunk_and_tail;"
                             "CREATE VIRTUAL TABLE IF NOT EXISTS temp.crossing USING crossing_and_tail"
                           : "DROP TABLE IF EXISTS temp.chunk; DROP TABLE IF EXISTS temp.crossing";
    return reader->tail.db ? sqlite3_exec(reader->db, sql, NULL, NULL, NULL) : SQLITE_OK;
}

int sea_add_tail_tables(struct sea_reader *reader, struct sea_error *error)
{
    static const struct sea_vtab_kind kind = {
        { SEA_VTAB_METHODS, .xCreate = sea_vtab_connect, .xDestroy = sea_vtab_disconnect },
        sizeof(struct table),
        sizeof(struct cursor),
        release_table,
        release_cursor,
    };
    sqlite3 *db = reader->db;
    if (sea_select_int(db, "SELECT value != '" SEA_STATE_RECORDING "' FROM meta WHERE key = 'state'") &&
        !sea_has_table(db, "tail"))
        return 0;
    int rc = sqlite3_open_v2(":memory:", &reader->tail.db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);
    if (rc == SQLITE_OK)
        rc = sqlite3_exec(reader->tail.db, SEA_CREATE_CHUNK_TABLES, NULL, NULL, NULL);
    if (sea_vtab_add(db, "chunk_and_tail", SEA_CHUNK_COLUMNS, &kind, reader, "chunk", error) < 0 ||
        sea_vtab_add(db, "crossing_and_tail", SEA_CROSSING_COLUMNS, &kind, reader, "crossing", error) < 0)
        return -1;
    if (rc == SQLITE_OK)
        rc = sea_reader_use_temp_tables(reader, true);
    return rc == SQLITE_OK ? 0 : sea_fail(error, "cannot read %s: %s", reader->summary.path, sqlite3_errstr(rc));
}
