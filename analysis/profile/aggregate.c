/* A profile of a session that kept statistics for each call path in place of events. */
#include "analysis/profile/profile_private.h"

#include "base/memory.h"
#include "storage/format/durations.h"

#define AS_SQL_ITEM(text) "'" text "', "

enum { ID, PARENT_ID, UPID, LABEL, COUNT, TOTAL, SELF, MIN, MAX, INCOMPLETE, DURATIONS, IS_NESTED };

struct path {
    const struct path *parent;
    struct sea_node *nodes[2], *shown; /* as for a slice's frame */
    const struct sea_profile_context *context;
};

bool sea_is_aggregate(struct sea_reader *reader)
{
    return sea_select_int(sea_reader_db(reader), "SELECT value FROM meta WHERE key = 'aggregate'");
}

static int64_t amount_at(sqlite3_stmt *row, int column)
{
    return SEA_MAX(sqlite3_column_int64(row, column), 0);
}

static void add_durations(struct sea_node *node, sqlite3_stmt *row)
{
    struct sea_distribution part = { .min = amount_at(row, MIN), .max = amount_at(row, MAX) };
    struct sea_bytes rest = { sqlite3_column_blob(row, DURATIONS) };
    rest.size = (size_t)sqlite3_column_bytes(row, DURATIONS);
    int64_t ns = 0;
    double sum = 0;
    for (uint64_t count; sea_durations_next(&rest, &ns, &count) && ns >= 0;) {
        sea_distribution_add_bucket(&part, sea_bucket_of(ns), count);
        part.count += count;
        sum += (double)count * (double)ns;
        part.squares += (double)count * (double)ns * (double)ns;
    }
    /* The total is the exact sum unless unfinished slices are in it. The squares must agree with the sum. */
    part.sum = amount_at(row, INCOMPLETE) ? (int64_t)SEA_MIN(sum, (double)SEA_MAX_TIME) : amount_at(row, TOTAL);
    if (part.count)
        part.squares += ((double)part.sum * (double)part.sum - sum * sum) / (double)part.count;
    sea_distribution_merge(&node->durations, &part);
    sea_distribution_release(&part);
}

static void add_path(const struct path *path, size_t side, sqlite3_stmt *row)
{
    struct sea_node *node = path->nodes[side];
    if (!node)
        return;
    const struct path *outer = path->parent;
    while (outer && outer->nodes[side] != node)
        outer = outer->parent;
    if (!outer)
        sea_accumulate(&node->total, amount_at(row, TOTAL));
    sea_accumulate(&node->self, amount_at(row, SELF));
    node->count += (uint64_t)amount_at(row, COUNT);
    node->unfinished += (uint64_t)amount_at(row, INCOMPLETE);
    node->is_off_thread &= !sqlite3_column_int(row, IS_NESTED);
    add_durations(node, row);
}

static void read_path(struct sea_rows *rows, struct sea_map *paths, sqlite3_stmt *row)
{
    int64_t id = sqlite3_column_int64(row, ID), parent_id = sqlite3_column_int64(row, PARENT_ID);
    uint32_t upid = (uint32_t)sqlite3_column_int64(row, UPID), label = (uint32_t)sqlite3_column_int64(row, LABEL);
    if (!sea_selects_owner(&rows->request->selection, rows->reader, upid, 0))
        return;
    const struct path *parent = sea_map_find(paths, &parent_id, sizeof(parent_id));
    struct sea_node *root = rows->profile.nodes[0], *caller = parent ? parent->shown : root;
    const struct sea_profile_context *context = parent                               ? parent->context
                                                : sqlite3_column_int(row, IS_NESTED) ? sea_rows_context(rows, upid, 0)
                                                                                     : sea_rows_off_thread(rows, upid);
    enum sea_shape shape = rows->request->shape;
    struct sea_cached_row found = *sea_rows_find(rows, shape == SEA_TREE ? caller : root, context, label);
    struct sea_node *call =
        shape == SEA_CALLS && found.node && caller != root ? sea_rows_find(rows, caller, context, label)->node : NULL;
    struct path *path = sea_map_add(paths, &id, sizeof(id), sizeof(*path));
    *path = (struct path){ parent, { found.node, call }, found.node ? found.node : caller, context };
    if (!parent && found.is_counted)
        sea_accumulate(&rows->profile.covered[!sqlite3_column_int(row, IS_NESTED)], amount_at(row, TOTAL));
    add_path(path, 0, row);
    add_path(path, 1, row);
}

int sea_rows_check_aggregate(const struct sea_rows *rows, struct sea_error *error)
{
    const struct sea_profile_request *request = rows->request;
    const struct sea_selection *selection = &request->selection;
    if (!sea_is_all_time(selection->window) || arrlen(selection->threads) || arrlen(selection->args) ||
        arrlen(request->by_args) || request->by & SEA_BY_THREAD)
        return sea_fail(
            error,
            "%s was recorded with --aggregate, so it has no times, threads or arguments to select or group by; "
            "record without --aggregate for those",
            sea_reader_summary(rows->reader)->path);
    return 0;
}

int sea_rows_read_aggregate(struct sea_rows *rows, struct sea_error *error)
{
    if (sea_rows_check_aggregate(rows, error) < 0)
        return -1;
    sqlite3_stmt *row = sea_reader_select(
        rows->reader,
        "SELECT c.id, parent_id, upid, label, count, total_ns, self_ns, min_ns, max_ns, incomplete, durations,"
        " parent_id IS NOT NULL OR kind IN (" SEA_TASK_KINDS(
            AS_SQL_ITEM) "'wait', 'runtime', 'event')"
                         " FROM call_path c LEFT JOIN label l ON l.id = label ORDER BY c.id",
        0, 0);
    struct sea_map paths = { 0 };
    int rc;
    while ((rc = sqlite3_step(row)) == SQLITE_ROW)
        read_path(rows, &paths, row);
    sea_map_clear(&paths);
    rc = sea_reader_check(rows->reader, rc, error);
    sqlite3_reset(row);
    return rc;
}
