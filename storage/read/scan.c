/* Finding the chunks that a scan has to visit. */
#include "storage/read/reader_private.h"

#include "base/memory.h"
#include "storage/read/stacks.h"

enum { MOST_LABELS_CHOSEN = 1 << 16, MOST_OUTLINES = 64 };

struct sea_scan {
    struct sea_reader *reader;
    struct sea_window window;
    unsigned types;
    bool is_windowed, wants_begins_only, may_be_bare, reads_ahead;
    int64_t *chunks; /* of a window; a whole session is walked without a list */
    size_t visited;
    int64_t chunk, last_chunk; /* the first is the last whose row has been read */
    struct sea_chunk_order wanted[MOST_OUTLINES];
    size_t wanted_count, wanted_taken, outlines;
    bool (*wants_track)(void *context, uint32_t track);
    bool (*wants_label)(void *context, const struct sea_label_info *label);
    void *track_context, *label_context;
    uint8_t labels[SEA_CHUNK_LABEL_BITS / 8]; /* those wanted, as in a chunk's row */
    struct sea_readahead *readahead;
};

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
    scan->is_windowed = !sea_is_all_time(scan->window);
    if (!sea_reader_may_have(reader, scan->types))
        return 0;
    if (!scan->is_windowed) {
        sqlite3_stmt *last = sea_reader_select(reader, "SELECT max(id) FROM chunk", 0, 0);
        int status = sqlite3_step(last);
        scan->last_chunk = sqlite3_column_int64(last, 0);
        return sea_reader_finish(reader, last, status, error);
    }
    static const char of_begins[] = CHUNKS_IN_WINDOW "ORDER BY 1";
    static const char of_all[] =
        CHUNKS_IN_WINDOW "UNION SELECT " CHUNK_OF_CROSSING OVERLAPPING("crossing") "ORDER BY 1";
    sqlite3_stmt *row =
        sea_reader_select(reader, scan->wants_begins_only ? of_begins : of_all, scan->window.from, scan->window.to);
    int rc;
    while ((rc = sqlite3_step(row)) == SQLITE_ROW)
        arrput(scan->chunks, sqlite3_column_int64(row, 0));
    return sea_reader_finish(reader, row, rc, error);
}

struct sea_scan *sea_scan_start(struct sea_reader *reader, struct sea_window window, unsigned types)
{
    struct sea_scan *scan = SEA_NEW(struct sea_scan);
    *scan = (struct sea_scan){ .reader = reader, .window = window, .types = types };
    reader->tail.users++;
    return scan;
}

void sea_scan_only_begins(struct sea_scan *scan)
{
    scan->wants_begins_only = true;
}

void sea_scan_allow_bare(struct sea_scan *scan)
{
    scan->may_be_bare = true;
}

void sea_scan_read_ahead(struct sea_scan *scan)
{
    scan->reads_ahead = true;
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
    struct sea_bytes labels = sea_blob_at(row, column);
    for (size_t i = 0; i < SEA_MIN(labels.size, sizeof(scan->labels)); i++)
        if (labels.at[i] & scan->labels[i])
            return true;
    return false;
}

#define SELECT_OUTLINE "SELECT id, first_id, types, labels, events FROM chunk "

/* Says from a chunk's row alone whether to decode it. */
static void take_outline(struct sea_scan *scan, sqlite3_stmt *row)
{
    scan->chunk = sqlite3_column_int64(row, 0);
    if (sqlite3_column_int64(row, 2) & scan->types && may_hold_label(scan, row, 3) &&
        (!scan->wants_track || scan->wants_track(scan->track_context, sea_track_of(sqlite3_column_int64(row, 1)))))
        scan->wanted[scan->wanted_count++] =
            (struct sea_chunk_order){ scan->chunk, sqlite3_column_int64(row, 4), scan->may_be_bare };
}

static int advance_in_window(struct sea_scan *scan, struct sea_error *error)
{
    if (scan->visited == arrlenu(scan->chunks))
        return 0;
    sqlite3_stmt *row =
        sea_reader_select(scan->reader, SELECT_OUTLINE "WHERE id = ?", scan->chunks[scan->visited++], 0);
    int rc = sqlite3_step(row);
    if (rc == SQLITE_ROW)
        take_outline(scan, row);
    return sea_reader_finish(scan->reader, row, rc, error) < 0 ? -1 : 1;
}

/* Reads more rows each time, as a statement costs several system calls. Damage fails once it is the first of them. */
static int advance(struct sea_scan *scan, struct sea_error *error)
{
    int64_t first = scan->chunk;
    if (first >= scan->last_chunk)
        return 0;
    sqlite3_stmt *row = sea_reader_select(scan->reader, SELECT_OUTLINE "WHERE id > ? ORDER BY id", first, 0);
    scan->outlines = SEA_MIN(2 * scan->outlines + 1, MOST_OUTLINES);
    int rc = SQLITE_DONE;
    for (size_t i = 0; i < scan->outlines && scan->chunk < scan->last_chunk && (rc = sqlite3_step(row)) == SQLITE_ROW &&
                       sqlite3_column_int64(row, 0) > scan->chunk;
         i++)
        take_outline(scan, row);
    if (scan->chunk == first && rc != SQLITE_ROW)
        return sea_reader_finish(scan->reader, row, rc, error);
    sqlite3_reset(row);
    return scan->chunk > first ? 1 : sea_reader_damaged(scan->reader, "its chunks are out of order", error);
}

static int choose_next(void *context, struct sea_chunk_order *order, struct sea_error *error)
{
    struct sea_scan *scan = context;
    while (scan->wanted_taken == scan->wanted_count) {
        scan->wanted_taken = scan->wanted_count = 0;
        int rc = scan->is_windowed ? advance_in_window(scan, error) : advance(scan, error);
        if (rc <= 0)
            return rc;
    }
    *order = scan->wanted[scan->wanted_taken++];
    return 1;
}

int sea_scan_next(struct sea_scan *scan, const struct sea_batch **batch, struct sea_error *error)
{
    if (!scan->readahead) {
        if (plan(scan, error) < 0 ||
            (scan->types & SEA_SAMPLE_TYPES && sea_reader_load_stacks(scan->reader, error) < 0))
            return -1;
        choose_labels(scan);
        scan->readahead = sea_readahead_new(scan->reader, scan->reads_ahead, choose_next, scan);
    }
    if (!scan->reader->has_damaged_labels)
        return sea_readahead_next(scan->readahead, batch, error);
    scan->reader->has_damaged_labels = false;
    return sea_reader_damaged(scan->reader, "some of its names cannot be read", error);
}

double sea_scan_progress(const struct sea_scan *scan)
{
    double done = scan->is_windowed ? (double)scan->visited
                                    : (double)scan->chunk - (double)(scan->wanted_count - scan->wanted_taken);
    double all = scan->is_windowed ? (double)arrlenu(scan->chunks) : (double)scan->last_chunk;
    return done < all ? done / all : 1;
}

void sea_scan_end(struct sea_scan *scan)
{
    if (!scan)
        return;
    sea_readahead_free(scan->readahead);
    scan->reader->tail.users--;
    arrfree(scan->chunks);
    free(scan);
}
