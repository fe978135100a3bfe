/* A slice that reaches into a ring stays whole, with its id and its arguments, when the chunk of its begin goes. */
#include "storage/format/own_varint.h"
#include "storage/format/schema.h"
#include "storage/policy/eviction.h"
#include "storage/write/writer_private.h"

struct carrier {
    sqlite3 *db;
    struct sea_packer *packer;
    struct sea_batch batch;
    int64_t chunk;  /* that is in the batch */
    uint32_t stack; /* of the slice that was encoded last, or 0 */
};

static int load(struct carrier *carrier, int64_t chunk)
{
    sqlite3_stmt *row;
    int rc = sqlite3_prepare_v2(carrier->db, "SELECT first_id, parent_id, depth, events, data FROM chunk WHERE id = ?",
                                -1, &row, NULL);
    if (rc != SQLITE_OK)
        return rc;
    sqlite3_bind_int64(row, 1, chunk);
    if ((rc = sqlite3_step(row)) == SQLITE_ROW) {
        struct sea_chunk_header header = { sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1),
                                           (uint32_t)sqlite3_column_int64(row, 2),
                                           (uint32_t)sqlite3_column_int64(row, 3) };
        struct sea_bytes data = { sqlite3_column_blob(row, 4) };
        data.size = (size_t)sqlite3_column_bytes(row, 4);
        rc =
            sea_chunk_decode(&header, data, &carrier->batch, &(struct sea_error){ 0 }) < 0 ? SQLITE_CORRUPT : SQLITE_OK;
    }
    sqlite3_finalize(row);
    carrier->chunk = chunk;
    return rc;
}

/* An stb_ds array. Adds the events that the annotations stand for. */
static uint8_t *encode_annotations(struct carrier *carrier, int64_t id, const struct sea_event *slice, int64_t *events)
{
    const struct sea_batch *batch = &carrier->batch;
    carrier->stack = 0;
    uint8_t *bytes = NULL;
    for (const struct sea_annotation *annotation = sea_batch_annotation(batch, slice->first_annotation); annotation;
         annotation = sea_batch_annotation(batch, annotation->next)) {
        bool is_arg = annotation->type == SEA_ANNOTATION_ARG;
        uint8_t *at = arraddnptr(bytes, SEA_MAX_ANNOTATION_BYTES + (is_arg ? annotation->value.bytes : 0));
        stbds_header(bytes)->length = (size_t)(sea_put_annotation(at, id, id, annotation) - bytes);
        *events += is_arg && sea_arg_is_event(annotation);
        carrier->stack = SEA_MAX(carrier->stack, sea_annotation_stack(annotation));
    }
    return bytes;
}

static struct sea_bytes up_to(const uint8_t *start, const uint8_t *end)
{
    return (struct sea_bytes){ start, (size_t)(end - start) };
}

/* As a span, which spells out its place, and whose end is in its crossing row. */
static struct sea_bytes encode(struct carrier *carrier, int64_t id, const struct sea_event *slice, int64_t *events)
{
    const uint64_t duration = SEA_DURATION_ELSEWHERE;
    uint8_t op[SEA_MAX_VARINT], time[SEA_MAX_VARINT], details[3 * SEA_MAX_VARINT];
    uint8_t *annotations = encode_annotations(carrier, id, slice, events);
    const struct sea_bytes columns[SEA_COLUMN_COUNT] = {
        [SEA_OPS] = up_to(op, sea_put_varint(op, (uint64_t)slice->label << SEA_OP_BITS | SEA_OP_SPAN)),
        [SEA_TIMES] = up_to(time, sea_put_varint(time, (uint64_t)slice->ts)),
        [SEA_DETAILS] =
            up_to(details, sea_put_reference(sea_put_varint(sea_put_varint(details, slice->track), slice->depth), id,
                                             slice->parent_id)),
        [SEA_DURATIONS] = { (const uint8_t *)&duration, sizeof(duration) },
        [SEA_ANNOTATIONS] = { annotations, arrlenu(annotations) },
    };
    if (!carrier->packer)
        carrier->packer = sea_packer_new();
    struct sea_bytes data = sea_chunk_pack(carrier->packer, columns);
    arrfree(annotations);
    return data;
}

static int hold_key(sqlite3 *db, int64_t id, uint32_t key)
{
    return sea_run_prepared(db, "INSERT OR IGNORE INTO ring_key VALUES(?, ?)", id, key);
}

int sea_eviction_hold_late_keys(sqlite3 *db)
{
    sqlite3_stmt *row;
    int rc = sqlite3_prepare_v2(db, "SELECT event_id, data FROM ring_carried CROSS JOIN late_note ON event_id = id", -1,
                                &row, NULL);
    int64_t last_id = 0;
    for (uint32_t last_key = 0; rc == SQLITE_OK && sqlite3_step(row) == SQLITE_ROW;) {
        const uint8_t *note = sqlite3_column_blob(row, 1);
        if (!note || sea_take_own_varint(&note) % 8 != SEA_ANNOTATION_ARG)
            continue;
        uint32_t key = (uint32_t)sea_take_own_varint(&note);
        if (key != last_key || sqlite3_column_int64(row, 0) != last_id)
            rc = hold_key(db, last_id = sqlite3_column_int64(row, 0), last_key = key);
    }
    int ending = sqlite3_finalize(row);
    return rc == SQLITE_OK ? ending : rc;
}

static int carry(struct carrier *carrier, int64_t id, bool has_begin)
{
    const struct sea_event *slice = &carrier->batch.events[id - carrier->batch.first_id];
    int64_t events = has_begin;
    struct sea_bytes data = encode(carrier, id, slice, &events);
    const struct sea_value values[] = {
        sea_int(id),
        sea_int(SEA_TYPE_BIT(SEA_SLICE) | (slice->track == sea_track_of(id) ? SEA_CHUNK_NO_SPANS : 0)),
        sea_int(slice->ts),
        sea_int(SEA_CODEC_COLUMNS),
        { SEA_BLOB, (uint32_t)data.size, .text = (const char *)data.at },
    };
    int rc = sea_execute(carrier->db,
                         "INSERT INTO chunk SELECT last_carried + 1, ?1, 1, ?2, 0, ?3, ?3, 0, NULL, ?4, NULL, ?5"
                         " FROM ring_state",
                         values, SEA_COUNT(values));
    for (const struct sea_annotation *annotation = sea_batch_annotation(&carrier->batch, slice->first_annotation);
         annotation && rc == SQLITE_OK; annotation = sea_batch_annotation(&carrier->batch, annotation->next))
        if (annotation->type == SEA_ANNOTATION_ARG)
            rc = hold_key(carrier->db, id, annotation->label);
    if (rc != SQLITE_OK)
        return rc;
    /* Its epoch's events have just been counted as evicted. These are stored after all. */
    rc = sea_run_prepared(carrier->db,
                          "UPDATE ring_state SET last_carried = last_carried + 1, carried = carried + 1;"
                          "INSERT INTO ring_carried SELECT ?1, last_carried, upid, coalesce(min(?2, evicted), 0), 0"
                          " FROM ring_state LEFT JOIN ledger ON upid = (SELECT upid FROM track WHERE id = ?1 >> 40);"
                          "UPDATE ledger SET stored = stored + c.events, evicted = evicted - c.events"
                          " FROM ring_carried c WHERE c.id = ?1 AND ledger.upid = c.upid",
                          id, events);
    return rc == SQLITE_OK && carrier->stack
               ? sea_run_prepared(carrier->db, "UPDATE ring_carried SET stack = ?2 WHERE id = ?1", id, carrier->stack)
               : rc;
}

/* ?1 is the last chunk to go. */
#define UNCARRIED \
    "FROM chunk c CROSS JOIN crossing x WHERE c.id BETWEEN ?2 AND ?1 AND x.id >= c.first_id" \
    " AND x.id < c.first_id + c.events AND x.id NOT IN (SELECT id FROM ring_carried)"
static const char drop_uncarried[] =
    "INSERT INTO diagnostic SELECT upid, 'evicted_while_open', count(*) FROM (SELECT"
    " coalesce((SELECT upid FROM track WHERE id = x.id >> 40), 0) AS upid " UNCARRIED ") WHERE true GROUP BY upid"
    " ON CONFLICT DO UPDATE SET count = count + excluded.count;"
    "DELETE FROM crossing WHERE id IN (SELECT x.id " UNCARRIED ")";

int sea_eviction_carry(sqlite3 *db, int64_t last_chunk, int64_t most)
{
    int64_t room = most - sea_select_prepared(db, "SELECT carried FROM ring_state");
    struct carrier carrier = { db };
    sqlite3_stmt *row;
    int rc = sea_prepare_once(db,
                              "SELECT c.id, x.id, x.incomplete FROM chunk c CROSS JOIN crossing x"
                              " WHERE c.id BETWEEN ? AND ? AND x.id >= c.first_id AND x.id < c.first_id + c.events"
                              " ORDER BY c.id, x.id",
                              &row, NULL);
    if (rc != SQLITE_OK)
        return rc;
    sqlite3_bind_int64(row, 1, SEA_RING_FIRST_CHUNK);
    sqlite3_bind_int64(row, 2, last_chunk);
    while (rc == SQLITE_OK && sqlite3_step(row) == SQLITE_ROW && room-- > 0) {
        int64_t chunk = sqlite3_column_int64(row, 0);
        if (chunk != carrier.chunk)
            rc = load(&carrier, chunk);
        if (rc == SQLITE_OK && carrier.batch.events)
            rc = carry(&carrier, sqlite3_column_int64(row, 1), !(sqlite3_column_int(row, 2) & SEA_NO_BEGIN));
    }
    int ending = sqlite3_reset(row);
    sea_batch_release(&carrier.batch);
    if (carrier.packer)
        sea_packer_free(carrier.packer);
    rc = rc == SQLITE_OK ? ending : rc;
    return rc == SQLITE_OK && room < 0 ? sea_run_prepared(db, drop_uncarried, last_chunk, SEA_RING_FIRST_CHUNK) : rc;
}
