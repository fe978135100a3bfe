/* Ids grow within a track, so the next id of each track tells old events from new ones, even in a ring that has moved a
 * slice to another chunk. The exceptions are listed: slices that were open, and notes that came after their event. */
#include "formats/export/parquet/new_events.h"

#include "base/memory.h"
#include "formats/export/parquet/event_tables.h"

#define NEXT_ID(id) "coalesce((SELECT next_id FROM shipped_id WHERE track = " id " >> 40), 0)"
#define IS_OPEN(id) "EXISTS (SELECT 1 FROM crossing x WHERE x.id = " id " AND x.end_ts IS NULL)"
#define LATE_NOTES \
    "SELECT event_id, sum(substr(data, 1, 1) != x'02') AS notes, sum(substr(data, 1, 1) = x'02') AS parents" \
    " FROM late_note GROUP BY 1"
_Static_assert(SEA_ORDINAL_BITS == 40 && SEA_ANNOTATION_PARENT == 2, "the statements spell these out");

static const char create_state[] =
    "CREATE TEMP TABLE IF NOT EXISTS shipped_id(track INTEGER PRIMARY KEY, next_id);"
    "CREATE TEMP TABLE IF NOT EXISTS shipped_open(id INTEGER PRIMARY KEY, events);"
    "CREATE TEMP TABLE IF NOT EXISTS shipped_late(event_id INTEGER PRIMARY KEY, notes, parents)";

static const char update_state[] = "REPLACE INTO shipped_id SELECT first_id >> 40, max(first_id + events) FROM chunk"
                                   " WHERE first_id + events > " NEXT_ID(
                                       "first_id") " GROUP BY 1;"
                                                   "DELETE FROM shipped_id WHERE track NOT IN (SELECT id FROM track);"
                                                   "DELETE FROM shipped_late; INSERT INTO shipped_late " LATE_NOTES;

/* NULL if a ring has evicted the event. */
static const struct sea_batch *pin(struct sea_part *part, int64_t id)
{
    const struct sea_batch *batch;
    struct sea_error error;
    if (sea_reader_pin(part->reader, id, &batch, &error) < 0)
        sea_part_fail(part, "%s", error.text);
    return batch;
}

static void add_late_notes(struct sea_part *part, struct sea_event_tables *tables)
{
    sqlite3_stmt *row = sea_reader_select(
        part->reader,
        "SELECT event_id, now.notes - coalesce(old.notes, 0) AS added, now.parents > coalesce(old.parents, 0) AS moved"
        " FROM (" LATE_NOTES ") now LEFT JOIN shipped_late old USING (event_id) WHERE (added > 0 OR moved)"
        " AND event_id < " NEXT_ID("now.event_id") " AND event_id NOT IN (SELECT id FROM shipped_open)",
        0, 0);
    while (sea_part_next_row(part, row)) {
        int64_t id = sqlite3_column_int64(row, 0);
        const struct sea_batch *batch = pin(part, id);
        if (batch)
            sea_event_tables_add_late(tables, batch, (size_t)(id - batch->first_id), sqlite3_column_int64(row, 1),
                                      sqlite3_column_int(row, 2));
        sea_reader_unpin(batch);
    }
}

static void add_ended_slices(struct sea_part *part, struct sea_event_tables *tables)
{
#define HAS_ENDED "FROM shipped_open WHERE NOT " IS_OPEN("shipped_open.id")
    sqlite3_stmt *row = sea_reader_select(part->reader, "SELECT id " HAS_ENDED " OR NOT ?", part->is_running, 0);
    while (sea_part_next_row(part, row)) {
        int64_t id = sqlite3_column_int64(row, 0);
        const struct sea_batch *batch = pin(part, id);
        if (batch)
            sea_event_tables_add(tables, batch, (size_t)(id - batch->first_id), (size_t)(id - batch->first_id) + 1);
        sea_reader_unpin(batch);
    }
    sea_part_run(part, "DELETE " HAS_ENDED " OR NOT %d", part->is_running);
}

/* Lists a slice as open, if it is, with the events that a ring keeps with it: its begin and its chunk's arguments. */
static bool holds_back(struct sea_part *part, const struct sea_batch *batch, size_t index)
{
    const struct sea_event *slice = &batch->events[index];
    if (slice->type != SEA_SLICE || !(slice->incomplete & SEA_NO_END))
        return false;
    int64_t args = 0;
    for (const struct sea_annotation *annotation = sea_batch_annotation(batch, slice->first_annotation); annotation;
         annotation = sea_batch_annotation(batch, annotation->next))
        args += annotation->type == SEA_ANNOTATION_ARG && sea_arg_is_event(annotation);
    sqlite3_stmt *insert = sea_reader_select(
        part->reader,
        "INSERT INTO shipped_open SELECT id, (NOT incomplete & 1) + max(?2 - (SELECT count(*) FROM late_note"
        " WHERE event_id = ?1), 0) FROM crossing WHERE id = ?1 AND end_ts IS NULL",
        batch->first_id + (int64_t)index, args);
    sea_part_next_row(part, insert);
    return sqlite3_changes(sea_reader_db(part->reader));
}

/* An earlier part has the start of a chunk that was open then. */
static void add_chunk(struct sea_part *part, struct sea_event_tables *tables, const struct sea_batch *batch,
                      int64_t next_id)
{
    size_t count = arrlenu(batch->events);
    size_t first = next_id > batch->first_id ? SEA_MIN((size_t)(next_id - batch->first_id), count) : 0;
    for (size_t i = first; part->is_running && i < count; i++) {
        if (holds_back(part, batch, i)) {
            sea_event_tables_add(tables, batch, first, i);
            first = i + 1;
        }
    }
    sea_event_tables_add(tables, batch, first, count);
}

static void add_new_chunks(struct sea_part *part, struct sea_event_tables *tables)
{
#define NEW_CHUNKS "FROM chunk WHERE first_id + events > " NEXT_ID("first_id")
    double done = 0, count = (double)sea_part_select(part, "SELECT count(*) " NEW_CHUNKS);
    sqlite3_stmt *row =
        sea_reader_select(part->reader, "SELECT first_id, " NEXT_ID("first_id") " " NEW_CHUNKS " ORDER BY id", 0, 0);
    while (sea_part_next_row(part, row)) {
        const struct sea_batch *batch = pin(part, sqlite3_column_int64(row, 0));
        if (batch)
            add_chunk(part, tables, batch, sqlite3_column_int64(row, 1));
        sea_reader_discard(batch);
        if (!part->set->progress(++done / count))
            sea_part_fail(part, "interrupted");
    }
}

int64_t sea_part_add_events(struct sea_part *part)
{
    sea_part_run(part, create_state);
    struct sea_event_tables *tables = sea_event_tables_open(part);
    if (part->number > 1) {
        add_late_notes(part, tables);
        add_ended_slices(part, tables);
    }
    add_new_chunks(part, tables);
    sea_event_tables_close(tables);
    if (!part->is_last)
        sea_part_run(part, update_state);
    return sea_part_select(part, "SELECT sum(events) FROM shipped_open");
}
