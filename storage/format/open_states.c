/* From the table `open_state` to chunks, in a session whose writer cannot do that. */
#include "base/memory.h"
#include "storage/format/chunk.h"
#include "storage/format/schema.h"

static int store(sqlite3 *db, struct sea_packer *packer, sqlite3_stmt *row, int64_t end_ts, int64_t last_chunk)
{
    int64_t ts = sea_clamp_time(sqlite3_column_int64(row, 1));
    end_ts = SEA_MAX(end_ts, ts);
    struct sea_kernel_detail detail = { .state = (uint8_t)sqlite3_column_int(row, 3),
                                        .cause = (uint8_t)sqlite3_column_int(row, 4),
                                        .cpu = (uint16_t)sqlite3_column_int(row, 5),
                                        .priority = (int16_t)sqlite3_column_int(row, 6),
                                        .peer = (uint32_t)sqlite3_column_int64(row, 7),
                                        .takes_over = sqlite3_column_int(row, 8) };
    uint8_t op[SEA_MAX_KERNEL_OP_BYTES + SEA_MAX_VARINT], time[SEA_MAX_VARINT];
    unsigned incomplete = (sqlite3_column_int(row, 2) & SEA_NO_BEGIN) | SEA_NO_END;
    uint8_t *op_end = sea_put_state(op, SEA_STATE_HAS_DURATION, (uint64_t)end_ts - (uint64_t)ts, incomplete, &detail);
    struct sea_bytes columns[SEA_COLUMN_COUNT] = {
        [SEA_OPS] = { op, (size_t)(op_end - op) },
        [SEA_TIMES] = { time, (size_t)(sea_put_varint(time, (uint64_t)end_ts) - time) },
    };
    struct sea_bytes data = sea_chunk_pack(packer, columns);
    const struct sea_value values[] = {
        sea_int(sqlite3_column_int64(row, 0)),
        sea_int(SEA_TYPE_BIT(detail.state == SEA_RUNNING ? SEA_SCHED : SEA_OFF_CPU) | SEA_CHUNK_NO_SPANS),
        sea_int(sea_scale_of(ts, end_ts)),
        sea_int(ts),
        sea_int(end_ts),
        sea_int(SEA_CODEC_COLUMNS),
        { SEA_BLOB, (uint32_t)data.size, .text = (const char *)data.at },
        sea_int(last_chunk),
    };
    return sea_execute(db,
                       "INSERT INTO chunk(first_id, events, types, scale, ts, end_ts, depth, codec, data, id)"
                       " VALUES(?, 1, ?, ?, ?, ?, 0, ?, ?, coalesce((SELECT max(id) FROM chunk), ?) + 1)",
                       values, SEA_COUNT(values));
}

int sea_copy_open_states(sqlite3 *db, sqlite3 *into, int64_t last_chunk)
{
    if (!sea_has_table(db, "open_state"))
        return SQLITE_OK;
    int64_t end_ts = sea_clamp_time(sea_select_int(db, "SELECT value FROM meta WHERE key = 'end_ts'"));
    struct sea_packer *packer = sea_packer_new();
    sqlite3_stmt *row;
    int rc = sqlite3_prepare_v2(
        db, "SELECT id, ts, incomplete, state, cause, cpu, priority, peer, takes_over FROM open_state", -1, &row, NULL);
    while (rc == SQLITE_OK && (rc = sqlite3_step(row)) == SQLITE_ROW)
        rc = store(into, packer, row, end_ts, last_chunk);
    sqlite3_finalize(row);
    sea_packer_free(packer);
    return rc == SQLITE_DONE ? SQLITE_OK : rc;
}

int sea_store_open_states(sqlite3 *db)
{
    int rc = sea_copy_open_states(db, db, 0);
    if (rc != SQLITE_OK || !sea_has_table(db, "open_state"))
        return rc;
    return sqlite3_exec(db,
                        "UPDATE ledger SET emitted = emitted + (SELECT count(*) FROM open_state),"
                        " stored = stored + (SELECT count(*) FROM open_state) WHERE upid = 0; DROP TABLE open_state",
                        NULL, NULL, NULL);
}
