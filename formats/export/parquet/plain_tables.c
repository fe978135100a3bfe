#include "formats/export/parquet/plain_tables.h"

#include "formats/export/parquet/stack_paths.h"
#include "formats/export/parquet/table.h"
#include "storage/sql/tables.h"

#define META(key) "(SELECT value FROM meta WHERE key = '" key "')"

/* How a later part finds a table's rows. Any table that is not listed gives the rows that are new or have changed. */
static const struct rule {
    const char *table;
    bool only_grows;     /* in the order of its ids, and may be large */
    const char *changes; /* for counts, they are less the shipped ones, so that all parts add up to the session's */
    const char *source;  /* in place of the table */
    const char *notes;   /* what the first part notes for later ones, in place of a copy of the table */
} rules[] = {
    { "stack",
      .changes = "SELECT k.* FROM shipped_stack n CROSS JOIN stack k ON k.id = n.id"
                 " WHERE n.part = (SELECT value FROM shipped_mark WHERE key = 'part')",
      .notes = "INSERT OR IGNORE INTO shipped_stack SELECT id, 1 FROM stack" },
    { "stack_weight",
      .changes =
          "SELECT upid, stack_id, blocked, sum(count) n, sum(weight) FROM (SELECT * FROM main.stack_weight UNION ALL"
          " SELECT upid, stack_id, blocked, -count, -weight FROM shipped_stack_weight) GROUP BY 1, 2, 3 HAVING n" },
    { "symbol", .only_grows = true },
    { "label", .only_grows = true },
    { "loss", .source = "(SELECT * FROM main.loss UNION ALL SELECT * FROM shipped_gap)" },
    { "ledger",
      .changes = "SELECT upid, sum(emitted) a, sum(stored) b, sum(dropped) c, sum(filtered) d, sum(folded) e,"
                 " sum(evicted) f FROM (SELECT * FROM main.ledger UNION ALL SELECT upid, -emitted, -stored, -dropped,"
                 " -filtered, -folded, -evicted FROM shipped_ledger) GROUP BY upid HAVING a OR b OR c OR d OR e OR f" },
    { "diagnostic", .changes = "SELECT upid, what, sum(count) n FROM (SELECT * FROM main.diagnostic UNION ALL"
                               " SELECT upid, what, -count FROM shipped_diagnostic) GROUP BY upid, what HAVING n" },
};

static struct rule rule_for(const char *table)
{
    for (size_t i = 0; i < SEA_COUNT(rules); i++)
        if (strcmp(rules[i].table, table) == 0)
            return rules[i];
    return (struct rule){ table };
}

static void add_gap(struct sea_part *part, int64_t events, const char *reason)
{
    if (events > 0)
        sea_part_run(part,
                     "INSERT INTO shipped_gap(ts, dur, events, reason) SELECT ts, max(" META(
                         "start_ts") " - ts, 0),"
                                     " %lld, %Q FROM (SELECT iif(%d, " META("recording_start_ts") ", %lld) AS ts)",
                     (long long)events, reason, part->number == 1, (long long)part->from_ts);
}

/* A ring evicts its oldest events first, so those beyond the number that earlier parts have dealt with were never
 * shipped. It also forgets old losses, and counts them as evicted and as the diagnostic lost_before_ring. */
static void find_evictions(struct sea_part *part, int64_t waiting)
{
    int64_t forgotten = sea_part_select(part, "SELECT sum(count) FROM diagnostic WHERE what = 'lost_before_ring'");
    int64_t evicted = sea_part_select(part, "SELECT sum(evicted) FROM ledger") - forgotten;
    add_gap(part, evicted - sea_part_mark(part, "events"), "evicted");
    sea_part_set_mark(part, "events", evicted + sea_part_select(part, "SELECT sum(stored) FROM ledger") - waiting);

    int64_t known = sea_part_mark(part, "forgotten");
    if (part->number > 1)
        known += sea_part_select(part, "SELECT sum(events) FROM (SELECT * FROM shipped_loss EXCEPT SELECT * FROM loss)"
                                       " WHERE reason NOT IN ('evicted', 'lost_before_ring')");
    add_gap(part, forgotten - known, "lost_before_ring");
    sea_part_set_mark(part, "forgotten", SEA_MAX(forgotten, known));
}

/* Fills shipped_gap with the losses that the session itself has no row for. */
static void find_gaps(struct sea_part *part, int64_t waiting)
{
    sea_part_run(part, "CREATE TEMP TABLE IF NOT EXISTS shipped_gap AS SELECT * FROM loss WHERE 0;"
                       "DELETE FROM shipped_gap");
    if (part->is_recording && sea_part_select(part, "SELECT " META("recording_start_ts") " NOT NULL"))
        find_evictions(part, waiting);
    /* The next daemon will add this very row, which is then not new. */
    if (!part->is_running)
        sea_part_run(part, "INSERT INTO shipped_gap(ts, reason) SELECT " META(
                               "end_ts") ", 'interrupted'"
                                         " WHERE " META("state") " = '" SEA_STATE_RECORDING "'");
}

/* A damaged session may have a value of any type in any column. */
static struct sea_value value_at(sqlite3_stmt *row, int index, const struct sea_part_table *table, size_t field)
{
    int stored = sqlite3_column_type(row, index);
    if (stored == SQLITE_NULL)
        return sea_text(NULL);
    enum sea_parquet_type type = !table->fields[field].has_any_type
                                     ? table->columns[table->fields[field].column].chunk.type
                                 : stored == SQLITE_INTEGER ? SEA_PARQUET_INTEGER
                                 : stored == SQLITE_FLOAT   ? SEA_PARQUET_REAL
                                 : stored == SQLITE_TEXT    ? SEA_PARQUET_TEXT
                                                            : SEA_PARQUET_BLOB;
    if (type == SEA_PARQUET_INTEGER)
        return sea_int(sqlite3_column_int64(row, index));
    if (type == SEA_PARQUET_REAL)
        return (struct sea_value){ SEA_REAL, .real = sqlite3_column_double(row, index) };
    const char *bytes = sqlite3_column_blob(row, index);
    return (struct sea_value){ type == SEA_PARQUET_TEXT ? SEA_TEXT : SEA_BLOB,
                               (uint32_t)sqlite3_column_bytes(row, index), .text = bytes };
}

/* The places of the columns that others derive from, or -1. A row's host is in its folder's name. */
struct layout {
    int ts, upid, host, stack_id;
};

static struct layout add_fields(struct sea_part_table *table, sqlite3_stmt *columns)
{
    struct layout layout = { -1, -1, -1, -1 };
    for (int i = 0; i < sqlite3_column_count(columns); i++) {
        const char *name = sqlite3_column_name(columns, i);
        layout.ts = strcmp(name, "ts") == 0 ? i : layout.ts;
        layout.upid = strcmp(name, "upid") == 0 ? i : layout.upid;
        layout.stack_id = strcmp(name, "stack_id") == 0 ? i : layout.stack_id;
        if (strcmp(name, "host") == 0)
            layout.host = i;
        else
            sea_part_table_add_field(table, name, sqlite3_column_decltype(columns, i));
    }
    if (layout.stack_id >= 0)
        sea_part_table_add_field(table, "stack_hash", "INTEGER");
    sea_part_table_add_context(table, layout.ts >= 0, layout.upid >= 0 && strcmp(table->name, "process") != 0);
    return layout;
}

static void put_rows(struct sea_part_table *table, struct layout layout, sqlite3_stmt *row)
{
    struct sea_part *part = table->part;
    size_t columns = arrlenu(table->fields) + (layout.host >= 0) - (layout.stack_id >= 0);
    if (row && (size_t)sqlite3_column_count(row) != columns)
        sea_part_fail(part, "the table %s of %s has unknown columns", table->name,
                      sea_reader_summary(part->reader)->path);
    while (sea_part_next_row(part, row)) {
        int64_t ts = layout.ts < 0 ? part->from_ts : sea_time_at(row, layout.ts);
        sea_part_table_begin_rows(table, ts, layout.upid < 0 ? 0 : sqlite3_column_int64(row, layout.upid));
        for (size_t i = 0, field = 0; i < columns; i++) {
            if ((int)i != layout.host) {
                sea_part_table_put(table, field, value_at(row, (int)i, table, field));
                field++;
            }
        }
        if (layout.stack_id >= 0)
            sea_part_table_put(table, arrlenu(table->fields) - 1,
                               sea_stack_hash(part->paths, sqlite3_column_int64(row, layout.stack_id)));
        if (layout.ts >= 0)
            sea_part_table_put_time(table, ts);
        sea_part_table_end_rows(table, 1);
    }
}

/* NULL on failure, which stepping it reports. Frees the text. */
static sqlite3_stmt *prepare(struct sea_reader *reader, char *sql)
{
    sqlite3_stmt *statement;
    sqlite3_prepare_v2(sea_reader_db(reader), sql, -1, &statement, NULL);
    sqlite3_free(sql);
    return statement;
}

static sqlite3_stmt *select_new_ids(struct sea_part *part, const char *table)
{
    long long from = sea_part_mark(part, table), to = sea_part_select(part, "SELECT max(id) FROM %s", table);
    sea_part_set_mark(part, table, to);
    return prepare(part->names, sqlite3_mprintf("SELECT * FROM %s WHERE id > %lld AND id <= %lld", table, from, to));
}

/* A ring may evict a symbol before it is shipped, and store it again after later ones are. It also reuses ids. */
static void put_returned_symbols(struct sea_part *part, struct sea_part_table *table, struct layout layout,
                                 int64_t until)
{
    sea_part_run(part, "CREATE TEMP TABLE IF NOT EXISTS shipped_symbol(id INTEGER PRIMARY KEY, name, offset)");
    sqlite3_stmt *row =
        prepare(part->reader,
                sqlite3_mprintf("SELECT * FROM symbol WHERE id <= %lld AND NOT EXISTS (SELECT 1 FROM shipped_symbol s"
                                " WHERE s.id = symbol.id AND s.name IS symbol.name AND s.offset IS symbol.offset)",
                                (long long)until));
    put_rows(table, layout, row);
    sqlite3_finalize(row);
    sea_part_run(part, "REPLACE INTO shipped_symbol SELECT id, name, offset FROM symbol");
}

static void add_table(struct sea_part *part, struct rule rule)
{
    const char *name = rule.table, *source = rule.source ? rule.source : name;
    struct sea_part_table table;
    sea_part_table_open(&table, part, name);
    sqlite3_stmt *row = prepare(part->reader, sqlite3_mprintf("SELECT * FROM %s", name));
    struct layout layout = add_fields(&table, row);
    sqlite3_finalize(row);

    if (strcmp(name, "symbol") == 0 && !table.is_left_out &&
        sea_part_select(part, "SELECT " META("recording_start_ts") " NOTNULL"))
        put_returned_symbols(part, &table, layout, sea_part_mark(part, name));
    bool is_copied = !rule.only_grows && !rule.notes;
    if (is_copied) /* a table may first appear in a later part */
        sea_part_run(part, "CREATE TEMP TABLE IF NOT EXISTS shipped_%s AS SELECT * FROM %s WHERE 0", name, name);
    if (rule.only_grows)
        row = select_new_ids(part, name);
    else if (part->number == 1)
        row = prepare(part->reader, sqlite3_mprintf("SELECT * FROM %s", source));
    else if (rule.changes)
        row = prepare(part->reader, sqlite3_mprintf("%s", rule.changes));
    else
        row = prepare(part->reader, sqlite3_mprintf("SELECT * FROM %s EXCEPT SELECT * FROM shipped_%s", source, name));
    if (!table.is_left_out)
        put_rows(&table, layout, row);
    sqlite3_finalize(row);
    sea_part_table_close(&table);

    if (!part->is_last && is_copied)
        sea_part_run(part, "DELETE FROM shipped_%s; INSERT INTO shipped_%s SELECT * FROM %s", name, name, source);
    if (!part->is_last && rule.notes && part->number == 1)
        sea_part_run(part, "%s", rule.notes);
}

uint64_t sea_part_add_plain_tables(struct sea_part *part, int64_t waiting)
{
    find_gaps(part, waiting);
    uint64_t meta_rows = 0;
    for (const char *const *name = sea_sql_plain_tables; *name; name++) {
        uint64_t before = part->rows;
        if (sea_sql_has_plain_table(part->reader, *name))
            add_table(part, rule_for(*name));
        if (strcmp(*name, "meta") == 0)
            meta_rows = part->rows - before;
    }
    return meta_rows;
}
