#include "storage/sql/join_index.h"

#include "base/memory.h"
#include "storage/sql/narrowing.h"

#include <inttypes.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { MOST_EVENTS = 1 << 25, ROWS_PER_BUCKET = 8, RUN_LENGTH = 1024 };
enum { SEARCH_COST = 2000 }; /* finding a scan's chunks takes as long as that many events */

/* Within a bucket, in the order of keys and then of times. */
struct sea_indexed_row {
    uint32_t key; /* the sum of the hashes of the columns that the plan compares for equality */
    /* How far back the nearest row is that ends later. All between end no later than this one, so a search for what
     * was going on at some time can skip them. */
    uint32_t to_outer;
    int64_t ts, end_ts, event_id;
};

struct index {
    struct sea_indexed_row *rows;
    uint32_t
        *starts; /* of each bucket of keys and past the last, so that a search meets few rows; NULL until it is built */
};

static uint32_t hash_of(enum sea_sql_column column, const void *bytes, size_t size)
{
    return (uint32_t)XXH3_64bits_withSeed(bytes, size, column);
}

/* Ids, and numbers that count requests, are mostly searched for in their order. So a run of them has consecutive
 * hashes, whose rows lie together. Were that so for two columns of a key, their sums would collide. */
static uint32_t hash_of_integer(enum sea_sql_column column, int64_t number)
{
    int64_t in_run = sea_sql_is_link(column) ? number & (RUN_LENGTH - 1) : 0;
    return hash_of(column, &(int64_t){ number - in_run }, sizeof(number)) + (uint32_t)in_run;
}

/* A column without a type may hold 1 and 1.0, which are equal. */
static uint32_t hash_of_real(enum sea_sql_column column, double real)
{
    bool is_whole = real > (double)INT64_MIN && real < (double)INT64_MAX && real == (double)(int64_t)real;
    return is_whole ? hash_of_integer(column, (int64_t)real) : hash_of(column, &real, sizeof(real));
}

static void add_row(struct index *index, const struct sea_sql_row *row, uint32_t key)
{
    const struct sea_event *event = &row->batch->events[row->index];
    arrput(index->rows, ((struct sea_indexed_row){ key, 0, event->ts, sea_event_end(event),
                                                   row->batch->first_id + (int64_t)row->index }));
}

/* Text also equals the number that it spells, if that comes from a numeric column. */
static void add_untyped_row(struct index *index, const struct sea_sql_row *row, uint32_t key,
                            enum sea_sql_column column, struct sea_value value)
{
    bool has_bytes = value.type == SEA_TEXT || value.type == SEA_BLOB;
    if (!has_bytes && (value.type != SEA_UINT || value.bits <= INT64_MAX)) {
        add_row(index, row, key + hash_of_real(column, value.type == SEA_REAL ? value.real : (double)value.integer));
        return;
    }
    char *end,
        *text = has_bytes ? sea_asprintf("%.*s", (int)value.bytes, value.text) : sea_asprintf("%" PRIu64, value.bits);
    add_row(index, row, key + hash_of(column, has_bytes ? value.text : text, has_bytes ? value.bytes : strlen(text)));
    double real = strtod(text, &end);
    if (end != text)
        add_row(index, row, key + hash_of_real(column, real));
    free(text);
}

static void index_row(struct index *index, struct sea_reader *reader, const char *plan, const struct sea_sql_row *row)
{
    uint32_t key = 0;
    enum sea_sql_column untyped = SEA_SQL_NONE;
    for (; *plan; plan += SEA_PLAN_LETTERS) {
        enum sea_sql_column column = sea_narrowing_key(plan);
        if (!column)
            continue;
        struct sea_value value = sea_sql_value(reader, row, column);
        if (value.type == SEA_NULL)
            return;
        if (!sea_sql_type(column))
            untyped = column;
        else if (value.type == SEA_TEXT)
            key += hash_of(column, value.text, value.bytes);
        else
            key += hash_of_integer(column, value.integer);
    }
    if (untyped)
        add_untyped_row(index, row, key, untyped, sea_sql_value(reader, row, untyped));
    else
        add_row(index, row, key);
}

static void add_batch(struct index *index, struct sea_reader *reader, const struct sea_sql_table *shape,
                      const char *plan, const struct sea_batch *batch)
{
    for (struct sea_sql_row row = { batch }; row.index < arrlenu(batch->events); row.index++) {
        const struct sea_event *event = &batch->events[row.index];
        if (!(shape->types & SEA_TYPE_BIT(event->type)))
            continue;
        if (!shape->has_annotations)
            index_row(index, reader, plan, &row);
        for (uint32_t number = shape->has_annotations ? event->first_annotation : 0;
             (row.annotation = sea_batch_annotation(batch, number)); number = row.annotation->next)
            if (row.annotation->type == shape->annotation_type)
                index_row(index, reader, plan, &row);
    }
}

static int compare(const void *left, const void *right)
{
    const struct sea_indexed_row *a = left, *b = right;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return a->ts != b->ts ? (a->ts < b->ts ? -1 : 1) : (a->event_id > b->event_id) - (a->event_id < b->event_id);
}

static size_t bucket_of(const struct index *index, uint32_t key)
{
    return key / ROWS_PER_BUCKET % (uint32_t)(arrlenu(index->starts) - 1);
}

/* The rows of one thread come in order already. */
static void sort_bucket(struct sea_indexed_row *rows, size_t count)
{
    size_t in_order = 1;
    while (in_order < count && compare(&rows[in_order - 1], &rows[in_order]) <= 0)
        in_order++;
    if (in_order < count)
        qsort(rows, count, sizeof(*rows), compare);
}

static void sort(struct index *index)
{
    size_t count = arrlenu(index->rows), buckets = count / ROWS_PER_BUCKET + 1;
    memset(arraddnptr(index->starts, buckets + 1), 0, (buckets + 1) * sizeof(*index->starts));
    SEA_EACH(row, index->rows)
        index->starts[bucket_of(index, row->key)]++;
    for (size_t i = 1; i <= buckets; i++)
        index->starts[i] += index->starts[i - 1];
    struct sea_indexed_row *sorted = NULL;
    arrsetlen(sorted, count);
    for (size_t i = count; i--;)
        sorted[--index->starts[bucket_of(index, index->rows[i].key)]] = index->rows[i];
    arrfree(index->rows);
    index->rows = sorted;
    for (size_t i = 0; count && i < buckets; i++)
        sort_bucket(sorted + index->starts[i], index->starts[i + 1] - index->starts[i]);
}

static int build(struct index *index, struct sea_reader *reader, const struct sea_sql_table *shape, const char *plan,
                 struct sea_error *error)
{
    struct sea_scan *scan = sea_scan_start(reader, SEA_ALL_TIME, shape->types);
    int rc;
    sea_array_clear(index->rows);
    for (const struct sea_batch *batch; (rc = sea_scan_next(scan, &batch, error)) > 0;)
        add_batch(index, reader, shape, plan, batch);
    sea_scan_end(scan);
    if (rc < 0)
        return rc;
    sort(index);
    struct sea_indexed_row *rows = index->rows;
    for (ptrdiff_t i = 0; i < arrlen(rows); i++) {
        ptrdiff_t outer = i - 1;
        while (outer >= 0 && rows[outer].end_ts <= rows[i].end_ts)
            outer -= rows[outer].to_outer;
        rows[i].to_outer = (uint32_t)(i - outer);
    }
    return 0;
}

bool sea_join_indexes_fit(struct sea_join_indexes *indexes, struct sea_reader *reader,
                          const struct sea_sql_table *shape)
{
    if (!indexes->table_events) {
        sqlite3_stmt *row =
            sea_reader_select(reader, "SELECT total(events) FROM chunk WHERE types & ?", shape->types, 0);
        indexes->table_events = sqlite3_step(row) == SQLITE_ROW ? SEA_MAX(sqlite3_column_int64(row, 0), 1) : INT64_MAX;
        sqlite3_reset(row);
    }
    return indexes->table_events <= MOST_EVENTS;
}

/* The number of rows before this key and time. */
static ptrdiff_t count_before(const struct index *index, uint32_t key, int64_t ts)
{
    const uint32_t *start = &index->starts[bucket_of(index, key)];
    ptrdiff_t low = start[0];
    for (ptrdiff_t high = start[1]; low < high;) {
        ptrdiff_t middle = (low + high) / 2;
        if (compare(&index->rows[middle], &(struct sea_indexed_row){ key, .ts = ts, .event_id = INT64_MIN }) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void search(const struct index *index, uint32_t key, struct sea_time_bounds bounds, struct sea_index_hits *hits)
{
    const struct sea_indexed_row *rows = index->rows;
    if (!rows || bounds.begin.from > bounds.begin.to)
        return;
    ptrdiff_t end = count_before(index, key, bounds.begin.to + 1);
    ptrdiff_t first = count_before(index, key, SEA_MAX(bounds.begin.from, bounds.least_end));
    first = SEA_MIN(first, end);
    hits->first = rows + first;
    hits->end = rows + end;
    for (ptrdiff_t i = first - 1; i >= 0 && rows[i].key == key && rows[i].ts >= bounds.begin.from;) {
        bool reaches = rows[i].end_ts >= bounds.least_end;
        if (reaches)
            arrput(hits->earlier, rows[i].event_id);
        i -= reaches ? 1 : rows[i].to_outer;
    }
}

/* False if a parameter has another type than its column, as SQLite's own rules of comparison then decide. */
static bool make_key(const char *plan, sqlite3_value **parameters, uint32_t *key, bool *has_key, bool *has_null)
{
    for (; *plan; plan += SEA_PLAN_LETTERS, parameters++) {
        enum sea_sql_column column = sea_narrowing_key(plan);
        if (!column)
            continue;
        int type = sqlite3_value_type(*parameters), wanted = sea_sql_type(column);
        *has_key = true;
        if ((*has_null = type == SQLITE_NULL) || (wanted && type != wanted))
            return false;
        if (type == SQLITE_TEXT || type == SQLITE_BLOB) {
            const void *bytes = sqlite3_value_blob(*parameters);
            *key += hash_of(column, bytes, (size_t)sqlite3_value_bytes(*parameters));
        } else if (wanted) {
            *key += hash_of_integer(column, sqlite3_value_int64(*parameters));
        } else {
            *key += hash_of_real(column, sqlite3_value_double(*parameters));
        }
    }
    return true;
}

int sea_join_index_find(struct sea_join_indexes *indexes, struct sea_reader *reader, const struct sea_sql_table *shape,
                        const char *plan, sqlite3_value **parameters, enum sea_time_order order,
                        struct sea_index_hits *hits, struct sea_error *error)
{
    struct sea_time_bounds bounds = sea_narrowing_bounds(plan, parameters);
    uint32_t key = 0;
    bool has_key = false, has_null = false;
    if (!make_key(plan, parameters, &key, &has_key, &has_null)) {
        plan = "";
        key = has_key = false;
    }
    if (has_null)
        return 1;
    if (!order && !has_key && sea_is_all_time(bounds.begin) && bounds.least_end <= -SEA_MAX_TIME)
        return 0;
    struct index *index = sea_map_find_or_add(&indexes->by_plan, plan, strlen(plan) + 1, sizeof(*index));
    if (!order && !index->starts) {
        bool is_first = !indexes->scanned;
        indexes->scanned += SEARCH_COST;
        if (is_first || !sea_join_indexes_fit(indexes, reader, shape) ||
            indexes->scanned < indexes->table_events * (int64_t)sea_map_count(&indexes->by_plan))
            return 0;
    }
    if (!index->starts && build(index, reader, shape, plan, error) < 0)
        return -1;
    hits->is_descending = order == SEA_DESCENDING;
    search(index, key, bounds, hits);
    return 1;
}

static int64_t take_hit(struct sea_index_hits *hits)
{
    if (hits->first == hits->end || (!hits->is_descending && arrlen(hits->earlier)))
        return arrlen(hits->earlier) ? arrpop(hits->earlier) : 0;
    return (hits->is_descending ? --hits->end : hits->first++)->event_id;
}

int64_t sea_index_hits_next(struct sea_index_hits *hits)
{
    int64_t id;
    while ((id = take_hit(hits)) && id == hits->last_id) /* an event has a row for each of its annotations */
        continue;
    return hits->last_id = id;
}

void sea_join_indexes_clear(struct sea_join_indexes *indexes)
{
    for (struct index *index = sea_map_first(&indexes->by_plan); index; index = sea_map_next(index)) {
        arrfree(index->rows);
        arrfree(index->starts);
    }
    sea_map_clear(&indexes->by_plan);
    *indexes = (struct sea_join_indexes){ 0 };
}
