/* When the writer closes chunks, and how a commit makes those that stay open durable. */
#include "storage/write/track_private.h"

#include "base/os.h"
#include "storage/format/binned.h"
#include "storage/format/tail.h"

#include <utlist.h>

enum {
    /* Large enough to compress well, and small enough that a decoded chunk stays in the cache. */
    TARGET_EVENTS = 16384,
    TARGET_BYTES = 256 << 10,
    OPEN_BYTES_IN_ALL = 16 << 20,
    WORTH_A_ROW_BYTES = 2048, /* a chunk's row, with its indexes and its frames' headers, takes about 150 */
    TAIL_ENTRY_BYTES = 32,
    TAIL_SLACK_BYTES = 16 << 10,
    TAIL_GROWTH = 4, /* the tail is written afresh once it is this many times the size of its chunks */
};

_Static_assert((int)WORTH_A_ROW_BYTES <= SEA_LEAST_BINNED_BYTES,
               "the tail's chunks are packed without SEA_FEATURE_BINS");

static int create_tail(sqlite3 *db, void *nothing)
{
    (void)nothing;
    return sea_tail_create(db);
}

static void clear_tail(struct sea_writer *writer)
{
    if (writer->tail.bytes)
        sea_write_queue_put(writer->write_queue, "DELETE FROM tail", NULL, 0);
    writer->tail.bytes = 0;
}

static void close_all_chunks(struct sea_writer *writer)
{
    clear_tail(writer); /* first, so that the chunks take its pages */
    while (writer->dirty)
        sea_track_close_chunk(writer->dirty, false);
    for (struct sea_track *track = sea_map_first(&writer->tracks); writer->tail.chunks; track = sea_map_next(track))
        if (track->saved.bytes)
            sea_track_close_chunk(track, false);
}

void sea_writer_trim(struct sea_writer *writer)
{
    struct sea_track *track;
    size_t total = 0;
    DL_FOREACH(writer->dirty, track) {
        size_t bytes = sea_track_open_bytes(track);
        if (bytes >= TARGET_BYTES || track->next_id - track->header.first_id >= TARGET_EVENTS)
            sea_track_close_chunk(track, true);
        else
            total += bytes;
    }
    /* All at once: if only those past the limit closed, they would close again after every few events. */
    while (total > OPEN_BYTES_IN_ALL && writer->dirty)
        sea_track_close_chunk(writer->dirty, false);
}

static void append_entry(char **tail_row, const struct sea_track *track, const size_t kept[SEA_COLUMN_COUNT])
{
    struct sea_bytes columns[SEA_COLUMN_COUNT];
    struct sea_chunk_row row = sea_track_chunk_row(track, columns);
    sea_tail_append(tail_row, &row, columns, kept);
}

/* The chunk may now wait for hours, so it gives back the room that a burst has taken. */
static void save_chunk(char **tail_row, struct sea_track *track)
{
    struct sea_writer *writer = track->writer;
    if (writer->policy)
        writer->policy->read_chunk(track);
    append_entry(tail_row, track, track->saved.sizes);
    writer->tail.chunks += !track->saved.bytes;
    writer->tail.chunk_bytes -= track->saved.bytes;
    track->saved = (struct sea_saved_part){ track->next_id, track->last_ts, track->depth,
                                            TAIL_ENTRY_BYTES + sea_track_open_bytes(track) };
    writer->tail.chunk_bytes += track->saved.bytes;
    for (size_t i = 0; i < SEA_COLUMN_COUNT; i++) {
        struct sea_growing_column *column = &track->columns[i];
        track->saved.sizes[i] = column->size;
        if (column->capacity > 2 * column->size + WORTH_A_ROW_BYTES)
            column->bytes = sea_realloc(column->bytes, column->capacity = column->size + 1);
    }
    DL_DELETE(writer->dirty, track);
    track->is_dirty = false;
}

static void write_tail(struct sea_writer *writer)
{
    static const size_t nothing_kept[SEA_COLUMN_COUNT];
    char *row = NULL;
    while (writer->dirty)
        save_chunk(&row, writer->dirty);
    if (writer->tail.bytes > TAIL_GROWTH * writer->tail.chunk_bytes + TAIL_SLACK_BYTES) {
        clear_tail(writer);
        sea_array_clear(row);
        for (struct sea_track *track = sea_map_first(&writer->tracks); track; track = sea_map_next(track))
            if (track->saved.bytes)
                append_entry(&row, track, nothing_kept);
    }
    if (!row)
        return;
    if (!writer->tail.exists)
        sea_write_queue_call(writer->write_queue, create_tail, NULL, 0);
    writer->tail.exists = true;
    writer->tail.bytes += arrlenu(row);
    SEA_QUEUE_SQL(writer->write_queue, "INSERT INTO tail(data) VALUES(?)",
                  { SEA_BLOB, (uint32_t)arrlenu(row), .text = row });
    arrfree(row);
}

/* Returns how many stay open. */
static size_t close_large_chunks(struct sea_writer *writer)
{
    struct sea_track *track, *next;
    size_t new_chunks = 0;
    DL_FOREACH_SAFE(writer->dirty, track, next) {
        if (track->next_id == track->header.first_id || sea_track_open_bytes(track) >= WORTH_A_ROW_BYTES)
            sea_track_close_chunk(track, false);
        else
            new_chunks += !track->saved.bytes;
    }
    return writer->tail.chunks + new_chunks;
}

static void commit(struct sea_writer *writer, int64_t ts, bool closes_all)
{
    size_t open_chunks = closes_all || writer->discards_events ? 0 : close_large_chunks(writer);
    if (!open_chunks || (writer->policy && writer->policy->must_close_chunks(writer, ts, open_chunks)))
        close_all_chunks(writer);
    else
        write_tail(writer);
    sea_recent_names_flush(writer);
    sea_label_blocks_flush(writer);
    if (writer->samples)
        sea_samples_commit(writer);
    if (writer->policy)
        writer->policy->commit(writer, ts);
    writer->committed_at = ts;
    sea_writer_set_meta(writer, "end_ts", sea_int(ts));
    sea_writer_set_meta(writer, "end_wall_ns", sea_int(sea_wall_ns() - (sea_now_ns() - ts)));
    sea_write_queue_commit(writer->write_queue);
}

void sea_writer_commit(struct sea_writer *writer, int64_t ts)
{
    if (writer->policy)
        sea_folds_commit(writer, ts);
    commit(writer, ts, true);
}

void sea_writer_commit_with_tail(struct sea_writer *writer, int64_t ts)
{
    if (writer->policy)
        sea_folds_commit(writer, ts);
    commit(writer, ts, false);
}

void sea_writer_close_tail(struct sea_writer *writer)
{
    if (writer->tail.chunks)
        commit(writer, writer->committed_at, true);
}
