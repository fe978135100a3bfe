#include "storage/read/enclosing.h"

#include "base/binary_search.h"
#include "storage/read/reader_private.h"

enum { NO_SLICE = -1 };

struct chunk {
    int64_t first_id;
    int64_t end_ts; /* the latest of this chunk and those before it */
};

struct sea_slice_finder {
    struct sea_reader *reader;
    struct sea_map chunks_by_utid; /* stb_ds arrays of those with slices, in order, and one past the end */
    bool is_listed;
    /* All that can be open after the chunk before this one and up to its end, in the order of their begins. */
    const struct chunk *chunk;
    struct sea_enclosing_slice *slices;
};

struct sea_slice_finder *sea_slice_finder_new(struct sea_reader *reader)
{
    struct sea_slice_finder *finder = SEA_NEW(struct sea_slice_finder);
    finder->reader = reader;
    return finder;
}

void sea_slice_finder_free(struct sea_slice_finder *finder)
{
    if (!finder)
        return;
    for (struct chunk **chunks = sea_map_first(&finder->chunks_by_utid); chunks; chunks = sea_map_next(chunks))
        arrfree(*chunks);
    sea_map_clear(&finder->chunks_by_utid);
    arrfree(finder->slices);
    free(finder);
}

static int list_chunks(struct sea_slice_finder *finder, struct sea_error *error)
{
    sqlite3_stmt *row = sea_reader_select(finder->reader,
                                          "SELECT k.utid, c.first_id, c.end_ts FROM track k JOIN chunk c"
                                          " ON c.first_id >= k.id << ?2 AND c.first_id < (k.id + 1) << ?2"
                                          " WHERE k.kind = 'thread' AND k.utid AND c.types & ?1 ORDER BY c.first_id",
                                          SEA_TYPE_BIT(SEA_SLICE), SEA_ORDINAL_BITS);
    int rc;
    while ((rc = sqlite3_step(row)) == SQLITE_ROW) {
        uint32_t utid = (uint32_t)sqlite3_column_int64(row, 0);
        struct chunk **chunks = sea_map_find_or_add(&finder->chunks_by_utid, &utid, sizeof(utid), sizeof(void *));
        int64_t end_ts = sea_time_at(row, 2);
        end_ts = *chunks ? SEA_MAX(end_ts, arrlast(*chunks).end_ts) : end_ts;
        arrput(*chunks, ((struct chunk){ sqlite3_column_int64(row, 1), end_ts }));
    }
    for (struct chunk **chunks = sea_map_first(&finder->chunks_by_utid); chunks; chunks = sea_map_next(chunks)) {
        int64_t last_id = arrlast(*chunks).first_id | (sea_first_id_of(1) - 1);
        arrput(*chunks, ((struct chunk){ last_id, INT64_MAX }));
    }
    finder->is_listed = true;
    return sea_reader_finish(finder->reader, row, rc, error);
}

/* The innermost slice that has not ended by `ts`, from that one outwards. */
static ptrdiff_t open_at(const struct sea_slice_finder *finder, ptrdiff_t index, int64_t ts)
{
    while (index != NO_SLICE && finder->slices[index].end_ts <= ts)
        index = finder->slices[index].outer;
    return index;
}

static void add_slice(struct sea_slice_finder *finder, struct sea_enclosing_slice slice)
{
    slice.outer = open_at(finder, arrlen(finder->slices) - 1, slice.ts);
    arrput(finder->slices, slice);
}

/* A slice that outlived an earlier chunk is the last to have done so, or lies around that one. */
static int add_earlier_slices(struct sea_slice_finder *finder, int64_t before_id, struct sea_error *error)
{
    struct sea_enclosing_slice *inner_first = NULL;
    int rc = 0;
    for (int64_t id = before_id - 1, least = sea_first_id_of(sea_track_of(before_id)); id >= least && rc == 0;) {
        sqlite3_stmt *row = sea_reader_select(
            finder->reader,
            "SELECT id, ts, coalesce(end_ts, (SELECT value FROM meta WHERE key = 'end_ts')), label, parent_id"
            " FROM crossing WHERE id BETWEEN ?1 AND ?2 AND track_id = ?1 >> 40 ORDER BY id DESC",
            least, id);
        int status = sqlite3_step(row);
        id = INT64_MIN;
        if (status == SQLITE_ROW) {
            arrput(inner_first,
                   ((struct sea_enclosing_slice){ sqlite3_column_int64(row, 0), sea_time_at(row, 1),
                                                  sea_time_at(row, 2), (uint32_t)sqlite3_column_int64(row, 3) }));
            id = SEA_MIN(sqlite3_column_int64(row, 4), arrlast(inner_first).id - 1);
        }
        rc = sea_reader_finish(finder->reader, row, status, error);
    }
    while (arrlen(inner_first))
        add_slice(finder, arrpop(inner_first));
    arrfree(inner_first);
    return rc;
}

static int enter_chunk(struct sea_slice_finder *finder, const struct chunk *chunk, struct sea_error *error)
{
    const struct sea_batch *batch;
    finder->chunk = NULL;
    sea_array_clear(finder->slices);
    if (add_earlier_slices(finder, chunk->first_id, error) < 0 ||
        sea_reader_pin(finder->reader, chunk->first_id, &batch, error) < 0)
        return -1;
    for (ptrdiff_t i = 0; batch && i < arrlen(batch->events); i++) {
        const struct sea_event *event = &batch->events[i];
        if (event->type == SEA_SLICE && event->track == sea_track_of(batch->first_id))
            add_slice(finder, (struct sea_enclosing_slice){ batch->first_id + i, event->ts, sea_event_end(event),
                                                            event->label });
    }
    sea_reader_unpin(batch);
    finder->chunk = chunk;
    return 0;
}

int sea_find_slice(struct sea_slice_finder *finder, uint32_t utid, int64_t ts, const struct sea_enclosing_slice **slice,
                   struct sea_error *error)
{
    *slice = NULL;
    if (!finder->is_listed && list_chunks(finder, error) < 0)
        return -1;
    struct chunk **chunks = sea_map_find(&finder->chunks_by_utid, &utid, sizeof(utid));
    if (!chunks)
        return 0;
    const struct chunk *chunk = *chunks + SEA_COUNT_UNTIL(*chunks, end_ts, ts);
    if (chunk != finder->chunk && enter_chunk(finder, chunk, error) < 0)
        return -1;
    ptrdiff_t index = open_at(finder, (ptrdiff_t)SEA_COUNT_UNTIL(finder->slices, ts, ts) - 1, ts);
    *slice = index == NO_SLICE ? NULL : &finder->slices[index];
    return 0;
}

const struct sea_enclosing_slice *sea_slice_around(const struct sea_slice_finder *finder,
                                                   const struct sea_enclosing_slice *slice)
{
    return slice->outer == NO_SLICE ? NULL : &finder->slices[slice->outer];
}
