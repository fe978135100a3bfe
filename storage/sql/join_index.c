#include "storage/sql/join_index.h"

#include "base/memory.h"
#include "storage/sql/narrowing.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { MOST_EVENTS = 1 << 25, SEARCH_COST = 2000 }; /* finding a scan's chunks takes as long as that many events */

static uint64_t add_to_key(uint64_t key, struct sea_value value)
{
    return value.type == SEA_TEXT ? XXH3_64bits_withSeed(value.text, value.bytes, key)
                                  : XXH3_64bits_withSeed(&value.bits, sizeof(value.bits), key);
}

static void add_row(struct sea_join_index *index, struct sea_reader *reader, const char *plan,
                    const struct sea_sql_row *row)
{
    uint64_t key = 0;
    for (; *plan; plan += SEA_PLAN_LETTERS) {
        if (!sea_narrowing_key(plan))
            continue;
        struct sea_value value = sea_sql_value(reader, row, sea_narrowing_key(plan));
        if (value.type == SEA_NULL)
            return;
        key = add_to_key(key, value);
    }
    arrput(index->rows, ((struct sea_indexed_row){ key, row->batch->events[row->index].ts,
                                                   row->batch->first_id + (int64_t)row->index }));
}

static void add_batch(struct sea_join_index *index, struct sea_reader *reader, const struct sea_sql_table *shape,
                      const char *plan, const struct sea_batch *batch)
{
    for (struct sea_sql_row row = { batch }; row.index < arrlenu(batch->events); row.index++) {
        const struct sea_event *event = &batch->events[row.index];
        if (!(shape->types & SEA_TYPE_BIT(event->type)))
            continue;
        if (!shape->has_annotations)
            add_row(index, reader, plan, &row);
        for (uint32_t number = shape->has_annotations ? event->first_annotation : 0;
             (row.annotation = sea_batch_annotation(batch, number)); number = row.annotation->next)
            if (row.annotation->type == shape->annotation_type)
                add_row(index, reader, plan, &row);
    }
}

static int compare(const void *left, const void *right)
{
    const struct sea_indexed_row *a = left, *b = right;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return a->ts != b->ts ? (a->ts < b->ts ? -1 : 1) : (a->event_id > b->event_id) - (a->event_id < b->event_id);
}

static int build(struct sea_join_index *index, struct sea_reader *reader, const struct sea_sql_table *shape,
                 const char *plan, struct sea_error *error)
{
    struct sea_scan *scan = sea_scan_start(reader, SEA_ALL_TIME, shape->types);
    int rc;
    sea_array_clear(index->rows);
    for (const struct sea_batch *batch; (rc = sea_scan_next(scan, &batch, error)) > 0;)
        add_batch(index, reader, shape, plan, batch);
    sea_scan_end(scan);
    if (index->rows)
        qsort(index->rows, arrlenu(index->rows), sizeof(*index->rows), compare);
    index->is_built = rc == 0;
    return rc;
}

static bool is_worth_building(struct sea_join_index *index, struct sea_reader *reader, unsigned types)
{
    bool is_first = !index->scanned;
    index->scanned += SEARCH_COST;
    if (is_first)
        return false;
    if (!index->table_events) {
        sqlite3_stmt *row = sea_reader_select(
            reader, "SELECT total(events) FROM chunk INDEXED BY chunk_by_event WHERE types & ?", types, 0);
        index->table_events = sqlite3_step(row) == SQLITE_ROW ? SEA_MAX(sqlite3_column_int64(row, 0), 1) : INT64_MAX;
        sqlite3_reset(row);
    }
    return index->table_events <= SEA_MIN(index->scanned, MOST_EVENTS);
}

/* The first row that is not before this key and time. */
static const struct sea_indexed_row *first_from(const struct sea_join_index *index, uint64_t key, int64_t ts)
{
    size_t low = 0;
    for (size_t high = arrlenu(index->rows); low < high;) {
        size_t middle = (low + high) / 2;
        if (compare(&index->rows[middle], &(struct sea_indexed_row){ key, ts, INT64_MIN }) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return index->rows + low;
}

int sea_join_index_find(struct sea_join_index *index, struct sea_reader *reader, const struct sea_sql_table *shape,
                        const char *plan, sqlite3_value **parameters, const struct sea_indexed_row *range[2],
                        struct sea_error *error)
{
    range[0] = range[1] = NULL;
    uint64_t key = 0;
    bool has_key = false;
    sqlite3_value **parameter = parameters;
    for (const char *test = plan; *test; test += SEA_PLAN_LETTERS, parameter++) {
        enum sea_sql_column column = sea_narrowing_key(test);
        int type = column ? sqlite3_value_type(*parameter) : 0;
        if (!column)
            continue;
        if (type == SQLITE_NULL)
            return 1;
        if (type != sea_sql_type(column)) /* SQLite's own rules of comparison decide */
            return 0;
        key = add_to_key(key, type == SQLITE_TEXT ? sea_text((const char *)sqlite3_value_text(*parameter))
                                                  : sea_int(sqlite3_value_int64(*parameter)));
        has_key = true;
    }
    struct sea_window window = sea_narrowing_window(plan, parameters);
    if (!has_key && sea_is_all_time(window))
        return 0;
    if (!index->is_built && !is_worth_building(index, reader, shape->types))
        return 0;
    if (!index->is_built && build(index, reader, shape, plan, error) < 0)
        return -1;
    if (index->rows && window.from <= window.to) {
        range[0] = first_from(index, key, window.from);
        range[1] = first_from(index, key, window.to + 1);
    }
    return 1;
}
