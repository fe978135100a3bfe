#include "storage/format/tail.h"

#include "base/buffer.h"
#include "base/map.h"
#include "storage/format/chunk_cursor.h"
#include "storage/format/schema.h"

enum { HEAD_NUMBERS = 8 };
_Static_assert(SEA_FEATURE_TAIL == 2, "the statements spell it out");

struct open_chunk {
    struct sea_chunk_row row;
    char *columns[SEA_COLUMN_COUNT];
};

void sea_tail_append(char **tail_row, const struct sea_chunk_row *row, const struct sea_bytes columns[SEA_COLUMN_COUNT],
                     const size_t kept[SEA_COLUMN_COUNT])
{
    const struct sea_chunk_header *header = &row->header;
    uint32_t track = sea_track_of(header->first_id);
    uint8_t *at = sea_append_begin(tail_row, (size_t)HEAD_NUMBERS * SEA_MAX_VARINT);
    at = sea_put_varint(sea_put_varint(at, track), (uint64_t)(header->first_id - sea_first_id_of(track)));
    at = sea_put_varint(sea_put_varint(sea_put_varint(at, header->events), row->types), header->depth);
    at = sea_put_reference(at, header->first_id, header->parent_id);
    sea_append_end(tail_row,
                   sea_put_varint(sea_put_varint(at, sea_zigzag(row->ts)), (uint64_t)(row->end_ts - row->ts)));
    for (size_t i = 0; i < SEA_COLUMN_COUNT; i++) {
        size_t added = columns[i].size - kept[i];
        at = sea_append_begin(tail_row, (size_t)2 * SEA_MAX_VARINT);
        sea_append_end(tail_row, sea_put_varint(sea_put_varint(at, kept[i]), added));
        if (added)
            sea_append(tail_row, columns[i].at + kept[i], added);
    }
}

int sea_tail_create(sqlite3 *db)
{
    return sqlite3_exec(db,
                        "CREATE TABLE tail(id INTEGER PRIMARY KEY, data BLOB);"
                        "UPDATE meta SET value = value | 2 WHERE key = 'required_features'",
                        NULL, NULL, NULL);
}

static bool read_entry(struct sea_map *chunks, struct sea_cursor *in)
{
    uint64_t track = sea_get_varint(in) % SEA_MAX_TRACKS;
    int64_t first_id = sea_first_id_of((uint32_t)track) | (int64_t)(sea_get_varint(in) % (uint64_t)sea_first_id_of(1));
    struct open_chunk *chunk = sea_map_find_or_add(chunks, &first_id, sizeof(first_id), sizeof(*chunk));
    struct sea_chunk_row *row = &chunk->row;
    row->header.first_id = first_id;
    row->header.events = (uint32_t)sea_get_varint(in);
    row->types = (unsigned)sea_get_varint(in);
    row->codec = sea_codec_for(row->types);
    row->header.depth = (uint32_t)sea_get_varint(in);
    row->header.parent_id = sea_get_reference(in, first_id);
    row->ts = sea_clamp_time(sea_unzigzag(sea_get_varint(in)));
    row->end_ts = sea_clamp_time((int64_t)((uint64_t)row->ts + sea_get_varint(in)));
    for (size_t i = 0; i < SEA_COLUMN_COUNT; i++) {
        uint64_t kept = sea_get_varint(in);
        struct sea_bytes added = sea_get_bytes(in, sea_get_varint(in));
        if (kept > arrlenu(chunk->columns[i]) || kept + added.size > SEA_MAX_COLUMN_BYTES)
            return false;
        arrsetlen(chunk->columns[i], kept);
        sea_append(&chunk->columns[i], added.at, added.size);
    }
    return !in->is_broken;
}

static int read_rows(sqlite3 *db, struct sea_map *chunks)
{
    sqlite3_stmt *row;
    int rc = sqlite3_prepare_v2(db, "SELECT data FROM main.tail ORDER BY id", -1, &row, NULL);
    while (rc == SQLITE_OK && (rc = sqlite3_step(row)) == SQLITE_ROW) {
        rc = SQLITE_OK;
        for (struct sea_cursor in = sea_cursor_of(sea_blob_at(row, 0)); rc == SQLITE_OK && sea_cursor_left(&in);)
            rc = read_entry(chunks, &in) ? SQLITE_OK : SQLITE_CORRUPT;
    }
    sqlite3_finalize(row);
    return rc == SQLITE_DONE ? SQLITE_OK : rc;
}

struct copy {
    sqlite3_stmt *find_closed, *add_chunk, *add_crossing;
    struct sea_packer *packer;
    struct sea_batch batch;
    int64_t last_chunk;
};

static int add_crossings(struct copy *copy, const struct sea_chunk_header *header, struct sea_bytes data)
{
    if (sea_chunk_decode(header, data, &copy->batch, &(struct sea_error){ 0 }) < 0)
        return SQLITE_CORRUPT;
    int rc = SQLITE_OK;
    SEA_EACH(index, copy->batch.unended) {
        const struct sea_event *slice = &copy->batch.events[*index];
        const struct sea_value values[] = { sea_int(header->first_id + *index),
                                            sea_int(SEA_OPEN_SCALE),
                                            sea_int(slice->ts),
                                            sea_int(slice->incomplete),
                                            sea_int(slice->label),
                                            sea_int(slice->track),
                                            sea_int(slice->depth),
                                            sea_int_or_null(slice->parent_id) };
        rc = rc == SQLITE_OK ? sea_run_statement(copy->add_crossing, values, SEA_COUNT(values)) : rc;
    }
    return rc;
}

static int add_chunk(struct copy *copy, const struct open_chunk *chunk)
{
    const struct sea_chunk_row *row = &chunk->row;
    sqlite3_bind_int64(copy->find_closed, 1, row->header.first_id);
    bool is_closed = sqlite3_step(copy->find_closed) == SQLITE_ROW;
    int rc = sqlite3_reset(copy->find_closed);
    if (is_closed || rc != SQLITE_OK)
        return rc;
    struct sea_bytes columns[SEA_COLUMN_COUNT];
    for (size_t i = 0; i < SEA_COLUMN_COUNT; i++)
        columns[i] = (struct sea_bytes){ (const uint8_t *)chunk->columns[i], arrlenu(chunk->columns[i]) };
    struct sea_bytes data = sea_chunk_pack(copy->packer, columns);
    struct sea_value values[SEA_CHUNK_ROW_VALUES + 2] = {
        [SEA_CHUNK_ROW_VALUES + 1] = { SEA_BLOB, (uint32_t)data.size, .text = (const char *)data.at }
    };
    sea_chunk_row_values(++copy->last_chunk, row, values);
    rc = sea_run_statement(copy->add_chunk, values, SEA_COUNT(values));
    return rc == SQLITE_OK && row->types & SEA_TYPE_BIT(SEA_SLICE) ? add_crossings(copy, &row->header, data) : rc;
}

int sea_tail_copy(sqlite3 *db, sqlite3 *into, int64_t last_chunk)
{
    if (!sea_has_table(db, "tail"))
        return SQLITE_OK;
    struct sea_map chunks = { 0 };
    struct copy copy = { .packer = sea_packer_new(), .last_chunk = SEA_MIN(last_chunk, INT64_MAX / 2) };
    int rc = read_rows(db, &chunks);
    if (rc == SQLITE_OK)
        rc = sqlite3_prepare_v2(db, "SELECT 1 FROM main.chunk WHERE first_id = ?", -1, &copy.find_closed, NULL);
    if (rc == SQLITE_OK)
        rc = sqlite3_prepare_v2(into, SEA_INSERT_CHUNK, -1, &copy.add_chunk, NULL);
    if (rc == SQLITE_OK)
        rc = sqlite3_prepare_v2(into, SEA_INSERT_CROSSING, -1, &copy.add_crossing, NULL);
    for (struct open_chunk *chunk = sea_map_first(&chunks); chunk; chunk = sea_map_next(chunk)) {
        rc = rc == SQLITE_OK ? add_chunk(&copy, chunk) : rc;
        for (size_t i = 0; i < SEA_COLUMN_COUNT; i++)
            arrfree(chunk->columns[i]);
    }
    sea_map_clear(&chunks);
    sqlite3_finalize(copy.find_closed);
    sqlite3_finalize(copy.add_chunk);
    sqlite3_finalize(copy.add_crossing);
    sea_packer_free(copy.packer);
    sea_batch_release(&copy.batch);
    return rc;
}

int sea_tail_store(sqlite3 *db)
{
    if (!sea_has_table(db, "tail"))
        return SQLITE_OK;
    int rc = sea_tail_copy(db, db, sea_select_int(db, "SELECT max(id) FROM chunk"));
    return rc != SQLITE_OK ? rc
                           : sqlite3_exec(db,
                                          "UPDATE meta SET value = value & ~2 WHERE key = 'required_features';"
                                          "DROP TABLE tail; PRAGMA incremental_vacuum",
                                          NULL, NULL, NULL);
}
