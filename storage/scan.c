/* From rows of the file to whole batches: finding chunks, and completing the slices that outlive them. */
#include "storage/reader_private.h"

#include "base/memory.h"

enum { KEPT_BATCHES = 16, MOST_LABELS_CHOSEN = 1 << 16 };

struct sea_pinned {
    struct sea_batch batch;
    unsigned pins;
};

struct sea_scan {
    struct sea_reader *reader;
    struct sea_window window;
    unsigned types;
    bool is_planned, is_windowed, wants_begins_only;
    int64_t *chunks; /* of a window; a whole session is walked without a list */
    size_t visited;
    int64_t chunk, last_chunk;
    bool (*wants_track)(void *context, uint32_t track);
    bool (*wants_label)(void *context, const struct sea_label_info *label);
    void *track_context, *label_context;
    uint8_t labels[SEA_CHUNK_LABEL_BITS / 8]; /* those wanted, as in a chunk's row */
    struct sea_batch batch;
};

static int damaged(const struct sea_reader *reader, const char *cause, struct sea_error *error)
{
    return sea_fail(error, "%s is damaged (%s); --from and --to may get around the damage", reader->summary.path,
                    cause);
}

/* Ends a statement whose last step gave `rc`. */
static int finish(struct sea_reader *reader, sqlite3_stmt *statement, int rc, struct sea_error *error)
{
    rc = rc == SQLITE_ROW || rc == SQLITE_DONE ? 0 : damaged(reader, sqlite3_errmsg(reader->db), error);
    sqlite3_reset(statement);
    return rc;
}

static int end_slices(struct sea_reader *reader, struct sea_batch *batch, struct sea_error *error)
{
    SEA_EACH(index, batch->unended) {
        struct sea_event *slice = &batch->events[*index];
        sqlite3_stmt *row =
            sea_reader_select(reader,
                              "SELECT coalesce(end_ts, (SELECT value FROM meta WHERE key = 'end_ts')), incomplete"
                              " FROM crossing WHERE id = ?",
                              batch->first_id + *index, 0);
        int rc = sqlite3_step(row);
        if (rc == SQLITE_ROW) {
            int64_t end_ts = SEA_MIN(sqlite3_column_int64(row, 0), SEA_MAX_TIME);
            slice->dur = end_ts > slice->ts ? end_ts - slice->ts : 0;
            slice->incomplete = sqlite3_column_int(row, 1) & (SEA_NO_BEGIN | SEA_NO_END);
        }
        if (finish(reader, row, rc, error) < 0)
            return -1;
    }
    return 0;
}

static struct sea_bytes blob_at(sqlite3_stmt *row, int column)
{
    const uint8_t *at = sqlite3_column_blob(row, column);
    return (struct sea_bytes){ at, (size_t)sqlite3_column_bytes(row, column) };
}

static int add_late_notes(struct sea_reader *reader, struct sea_batch *batch, struct sea_error *error)
{
    sqlite3_stmt *row = sea_reader_select(
        reader, "SELECT event_id, data FROM late_note WHERE event_id >= ? AND event_id < ? ORDER BY event_id, rowid",
        batch->first_id, batch->first_id + arrlen(batch->events));
    int rc;
    while ((rc = sqlite3_step(row)) == SQLITE_ROW) {
        if (sea_batch_add_late_note(batch, sqlite3_column_int64(row, 0), blob_at(row, 1), error) < 0) {
            sqlite3_reset(row);
            return damaged(reader, error->text, error);
        }
    }
    return finish(reader, row, rc, error);
}

#define SELECT_CHUNK "SELECT id, first_id, parent_id, depth, events, codec, data FROM chunk "

/* Decodes the chunk that a SELECT_CHUNK statement finds. Returns 1, or 0 if it finds none. */
static int load(struct sea_reader *reader, sqlite3_stmt *row, struct sea_batch *batch, struct sea_error *error)
{
    int rc = sqlite3_step(row);
    if (rc != SQLITE_ROW)
        return finish(reader, row, rc, error);
    struct sea_chunk_header header = { sqlite3_column_int64(row, 1), sqlite3_column_int64(row, 2),
                                       (uint32_t)sqlite3_column_int64(row, 3), (uint32_t)sqlite3_column_int64(row, 4) };
    if (sqlite3_column_int64(row, 5) != SEA_CODEC_COLUMNS)
        rc =
            sea_fail(error, "%s has events in an encoding of a newer Seatrace; upgrade Seatrace", reader->summary.path);
    else if ((rc = sea_chunk_decode(&header, blob_at(row, 6), batch, error)) < 0)
        damaged(reader, error->text, error);
    sqlite3_reset(row);
    return rc < 0 || end_slices(reader, batch, error) < 0 || add_late_notes(reader, batch, error) < 0 ? -1 : 1;
}

#define OVERLAPPING(table) \
    "FROM scales CROSS JOIN " table " x WHERE x.scale = n AND x.ts BETWEEN ?1 - (1 << n) AND ?2" \
    " AND coalesce(x.end_ts, ?1) >= ?1 "
#define CHUNKS_IN_WINDOW \
    "WITH RECURSIVE scales(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM scales WHERE n < 62) SELECT x.id " OVERLAPPING( \
        "chunk")
#define CHUNK_OF_CROSSING "(SELECT id FROM chunk WHERE first_id <= x.id ORDER BY first_id DESC LIMIT 1) "

static int plan(struct sea_scan *scan, struct sea_error *error)
{
    struct sea_reader *reader = scan->reader;
    scan->is_planned = true;
    scan->is_windowed = scan->window.from > -SEA_MAX_TIME || scan->window.to < SEA_MAX_TIME;
    if (!scan->is_windowed) {
        scan->last_chunk = sea_select_int(reader->db, "SELECT max(id) FROM chunk");
        return 0;
    }
    static const char of_begins[] = CHUNKS_IN_WINDOW "ORDER BY 1";
    static const char of_all[] =
        CHUNKS_IN_WINDOW "UNION SELECT " CHUNK_OF_CROSSING OVERLAPPING("crossing") "ORDER BY 1";
    sqlite3_stmt *row =
        sea_reader_select(reader, scan->wants_begins_only ? of_begins : of_all, scan->window.from, scan->window.to);
    int rc;
    while ((rc = sqlite3_step(row)) == SQLITE_ROW)
        arrput(scan->chunks, sqlite3_column_int64(row, 0));
    return finish(reader, row, rc, error);
}

struct sea_scan *sea_scan_start(struct sea_reader *reader, struct sea_window window, unsigned types)
{
    struct sea_scan *scan = SEA_NEW(struct sea_scan);
    *scan = (struct sea_scan){ .reader = reader, .window = window, .types = types };
    return scan;
}

void sea_scan_only_begins(struct sea_scan *scan)
{
    scan->wants_begins_only = true;
}

void sea_scan_only_tracks(struct sea_scan *scan, bool (*wants)(void *context, uint32_t track), void *context)
{
    scan->wants_track = wants;
    scan->track_context = context;
}

void sea_scan_only_labels(struct sea_scan *scan, bool (*wants)(void *context, const struct sea_label_info *label),
                          void *context)
{
    scan->wants_label = wants;
    scan->label_context = context;
}

/* After the chunks are known, so that a session that records has no chunk with a newer label. */
static void choose_labels(struct sea_scan *scan)
{
    int64_t last = scan->wants_label ? sea_select_int(scan->reader->db, "SELECT max(id) FROM label") : 0;
    /* Looking up a label costs about as much as decoding a hundredth of a chunk. */
    bool is_worth_it = last <= MOST_LABELS_CHOSEN && (!scan->is_windowed || last <= 100 * arrlen(scan->chunks));
    if (!is_worth_it)
        scan->wants_label = NULL;
    for (uint32_t id = 1; scan->wants_label && id <= last; id++)
        if (scan->wants_label(scan->label_context, sea_reader_label(scan->reader, id)))
            scan->labels[id % SEA_CHUNK_LABEL_BITS / 8] |= (uint8_t)(1 << id % 8);
}

static bool may_hold_label(const struct sea_scan *scan, sqlite3_stmt *row, int column)
{
    if (!scan->wants_label || sqlite3_column_type(row, column) == SQLITE_NULL)
        return true;
    struct sea_bytes labels = blob_at(row, column);
    for (size_t i = 0; i < SEA_MIN(labels.size, sizeof(scan->labels)); i++)
        if (labels.at[i] & scan->labels[i])
            return true;
    return false;
}

#define SELECT_OUTLINE "SELECT id, first_id, types, labels FROM chunk "

/* Moves to the next chunk, and says from its row alone whether to decode it. Returns 1, or 0 at the end. */
static int advance(struct sea_scan *scan, bool *is_wanted, struct sea_error *error)
{
    struct sea_reader *reader = scan->reader;
    *is_wanted = false;
    if (scan->is_windowed ? scan->visited == arrlenu(scan->chunks) : scan->chunk >= scan->last_chunk)
        return 0;
    int64_t previous = scan->chunk;
    sqlite3_stmt *row = scan->is_windowed
                            ? sea_reader_select(reader, SELECT_OUTLINE "WHERE id = ?", scan->chunks[scan->visited++], 0)
                            : sea_reader_select(reader, SELECT_OUTLINE "WHERE id > ? ORDER BY id", previous, 0);
    int rc = sqlite3_step(row);
    if (rc != SQLITE_ROW)
        return finish(reader, row, rc, error) < 0 ? -1 : scan->is_windowed;
    scan->chunk = sqlite3_column_int64(row, 0);
    uint32_t track = sea_track_of(sqlite3_column_int64(row, 1));
    *is_wanted = sqlite3_column_int64(row, 2) & scan->types && may_hold_label(scan, row, 3);
    sqlite3_reset(row);
    *is_wanted = *is_wanted && (!scan->wants_track || scan->wants_track(scan->track_context, track));
    return scan->is_windowed || scan->chunk > previous ? 1 : damaged(reader, "its chunks are out of order", error);
}

int sea_scan_next(struct sea_scan *scan, const struct sea_batch **batch, struct sea_error *error)
{
    if (!scan->is_planned) {
        if (plan(scan, error) < 0)
            return -1;
        choose_labels(scan);
    }
    *batch = &scan->batch;
    int rc;
    for (bool is_wanted; (rc = advance(scan, &is_wanted, error)) > 0;)
        if (is_wanted &&
            (rc = load(scan->reader, sea_reader_select(scan->reader, SELECT_CHUNK "WHERE id = ?", scan->chunk, 0),
                       &scan->batch, error)))
            break;
    return rc;
}

double sea_scan_progress(const struct sea_scan *scan)
{
    double done = scan->is_windowed ? (double)scan->visited : (double)scan->chunk;
    double all = scan->is_windowed ? (double)arrlenu(scan->chunks) : (double)scan->last_chunk;
    return done < all ? done / all : 1;
}

void sea_scan_end(struct sea_scan *scan)
{
    if (!scan)
        return;
    sea_batch_release(&scan->batch);
    arrfree(scan->chunks);
    free(scan);
}

static bool holds(const struct sea_batch *batch, int64_t id)
{
    return (uint64_t)id - (uint64_t)batch->first_id < arrlenu(batch->events);
}

/* Takes out of the list the batch that has the event, or else one to load it into. */
static struct sea_pinned *take_batch(struct sea_reader *reader, int64_t id)
{
    ptrdiff_t count = arrlen(reader->pinned), found = count - 1;
    while (found >= 0 && !holds(&reader->pinned[found]->batch, id))
        found--;
    for (ptrdiff_t i = 0; found < 0 && i < count; i++)
        if (!reader->pinned[i]->pins && !arrlen(reader->pinned[i]->batch.events))
            found = i;
    for (ptrdiff_t i = 0; found < 0 && count >= KEPT_BATCHES && i < count; i++)
        if (!reader->pinned[i]->pins)
            found = i;
    if (found < 0)
        return SEA_NEW(struct sea_pinned);
    struct sea_pinned *pinned = reader->pinned[found];
    arrdel(reader->pinned, (size_t)found);
    return pinned;
}

int sea_reader_pin(struct sea_reader *reader, int64_t id, const struct sea_batch **batch, struct sea_error *error)
{
    *batch = NULL;
    if (id <= 0)
        return 0;
    struct sea_pinned *pinned = take_batch(reader, id);
    arrput(reader->pinned, pinned);
    if (!holds(&pinned->batch, id)) {
        sqlite3_stmt *row =
            sea_reader_select(reader,
                              SELECT_CHUNK "WHERE id = (SELECT id FROM chunk WHERE first_id <= ?1"
                                           " ORDER BY first_id DESC LIMIT 1) AND first_id + events > ?1",
                              id, 0);
        if (load(reader, row, &pinned->batch, error) < 0) {
            sea_batch_release(&pinned->batch);
            return -1;
        }
    }
    if (holds(&pinned->batch, id)) {
        pinned->pins++;
        *batch = &pinned->batch;
    }
    return 0;
}

void sea_reader_unpin(const struct sea_batch *batch)
{
    if (batch)
        ((struct sea_pinned *)batch)->pins--;
}

void sea_reader_discard(const struct sea_batch *batch)
{
    struct sea_pinned *pinned = (struct sea_pinned *)batch;
    if (pinned && !--pinned->pins)
        sea_array_clear(pinned->batch.events);
}

void sea_reader_drop_batches(struct sea_reader *reader)
{
    SEA_EACH(pinned, reader->pinned) {
        sea_batch_release(&(*pinned)->batch);
        free(*pinned);
    }
    arrfree(reader->pinned);
}
