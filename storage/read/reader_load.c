/* From a chunk's row to a whole batch, with the ends and annotations that came after the chunk. */
#include "storage/read/reader_private.h"

#include "storage/format/decode/decode.h"

int sea_reader_damaged(const struct sea_reader *reader, const char *cause, struct sea_error *error)
{
    return sea_fail(error, "%s is damaged (%s); --from and --to may get around the damage", reader->summary.path,
                    cause);
}

int sea_reader_finish(struct sea_reader *reader, sqlite3_stmt *statement, int rc, struct sea_error *error)
{
    rc = rc == SQLITE_ROW || rc == SQLITE_DONE ? 0 : sea_reader_damaged(reader, sqlite3_errmsg(reader->db), error);
    sqlite3_reset(statement);
    return rc;
}

/* Leaves the slice as it is if no row says more. */
static int end_slice(struct sea_reader *reader, int64_t id, struct sea_event *slice, struct sea_error *error)
{
    sqlite3_stmt *row =
        sea_reader_select(reader,
                          "SELECT coalesce(end_ts, (SELECT min(value, ?2) FROM meta WHERE key = 'end_ts')), incomplete"
                          " FROM crossing WHERE id = ?1",
                          id, reader->tail.is_loaded ? reader->tail.end_ts : INT64_MAX);
    int rc = sqlite3_step(row);
    if (rc == SQLITE_ROW) {
        int64_t end_ts = SEA_MIN(sqlite3_column_int64(row, 0), SEA_MAX_TIME);
        slice->dur = end_ts > slice->ts ? end_ts - slice->ts : 0;
        slice->incomplete = sqlite3_column_int(row, 1) & (SEA_NO_BEGIN | SEA_NO_END);
    }
    return sea_reader_finish(reader, row, rc, error);
}

static int end_bare_slices(struct sea_reader *reader, struct sea_batch *batch, struct sea_error *error)
{
    for (size_t i = 1; i < arrlenu(batch->scratch->open_bare); i++) {
        uint64_t place = batch->scratch->open_bare[i];
        struct sea_bare_slice *open = sea_bare_at(batch->scratch->bare, place);
        struct sea_event slice = sea_bare_event(open, 0);
        if (end_slice(reader, batch->first_id + sea_ordinal_at(place), &slice, error) < 0)
            return -1;
        sea_bare_set_end(open, slice.ts + slice.dur, slice.incomplete);
    }
    return 0;
}

static int add_late_annotations(struct sea_reader *reader, struct sea_batch *batch, struct sea_error *error)
{
    sqlite3_stmt *row = sea_reader_select(
        reader, "SELECT event_id, data FROM late_note WHERE event_id >= ? AND event_id < ? ORDER BY event_id, rowid",
        batch->first_id, batch->first_id + arrlen(batch->events));
    int rc;
    while ((rc = sqlite3_step(row)) == SQLITE_ROW) {
        if (sea_batch_add_late_annotation(batch, sqlite3_column_int64(row, 0), sea_blob_at(row, 1), error) < 0) {
            sqlite3_reset(row);
            return sea_reader_damaged(reader, error->text, error);
        }
    }
    return sea_reader_finish(reader, row, rc, error);
}

static int complete(struct sea_reader *reader, struct sea_batch *batch, struct sea_error *error)
{
    if (arrlen(sea_batch_bare(batch)))
        return end_bare_slices(reader, batch, error);
    SEA_EACH(index, batch->unended)
        if (end_slice(reader, batch->first_id + *index, &batch->events[*index], error) < 0)
            return -1;
    return add_late_annotations(reader, batch, error);
}

#define SELECT_CHUNK "SELECT first_id, parent_id, depth, events, codec, data FROM chunk "

/* For a SELECT_CHUNK statement. */
static int load(struct sea_reader *reader, sqlite3_stmt *row, bool may_be_bare, struct sea_batch *batch,
                struct sea_error *error)
{
    int rc = sqlite3_step(row);
    if (rc != SQLITE_ROW)
        return sea_reader_finish(reader, row, rc, error);
    struct sea_chunk_header header = { sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1),
                                       (uint32_t)sqlite3_column_int64(row, 2), (uint32_t)sqlite3_column_int64(row, 3) };
    int64_t codec = sqlite3_column_int64(row, 4);
    if (codec != SEA_CODEC_COLUMNS && codec != SEA_CODEC_SAMPLES)
        rc =
            sea_fail(error, "%s has events in an encoding of a newer Seatrace; upgrade Seatrace", reader->summary.path);
    else if ((rc = (codec == SEA_CODEC_SAMPLES ? sea_chunk_decode_samples
                    : may_be_bare              ? sea_chunk_decode_bare
                                               : sea_chunk_decode)(&header, sea_blob_at(row, 5), batch, error)) < 0)
        sea_reader_damaged(reader, error->text, error);
    /* Until the reset these share one transaction, which saves several system calls for each open slice. */
    rc = rc < 0 || complete(reader, batch, error) < 0 ? -1 : 1;
    sqlite3_reset(row);
    return rc;
}

int sea_reader_load(struct sea_reader *reader, const struct sea_chunk_order *order, struct sea_batch *batch,
                    struct sea_error *error)
{
    return load(reader, sea_reader_select(reader, SELECT_CHUNK "WHERE id = ?", order->id, 0), order->may_be_bare, batch,
                error);
}

int sea_reader_load_around(struct sea_reader *reader, int64_t event_id, struct sea_batch *batch,
                           struct sea_error *error)
{
    sqlite3_stmt *row = sea_reader_select(reader,
                                          SELECT_CHUNK "WHERE id = (SELECT id FROM chunk WHERE first_id <= ?1"
                                                       " ORDER BY first_id DESC LIMIT 1) AND first_id + events > ?1",
                                          event_id, 0);
    return load(reader, row, false, batch, error);
}
