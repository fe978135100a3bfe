#include "storage/format/open_states.h"

#include "base/memory.h"

static bool has_table(sqlite3 *db)
{
    return sea_select_int(db, "SELECT 1 FROM sqlite_schema WHERE name = 'open_state'");
}

static struct sea_open_state state_at(sqlite3_stmt *row)
{
    struct sea_open_state state = { .id = sqlite3_column_int64(row, 0),
                                    .ts = sea_clamp_time(sqlite3_column_int64(row, 1)),
                                    .incomplete = (sqlite3_column_int(row, 2) & SEA_NO_BEGIN) | SEA_NO_END,
                                    .detail = { .state = (uint8_t)sqlite3_column_int(row, 3),
                                                .cause = (uint8_t)sqlite3_column_int(row, 4),
                                                .cpu = (uint16_t)sqlite3_column_int(row, 5),
                                                .priority = (int16_t)sqlite3_column_int(row, 6),
                                                .peer = (uint32_t)sqlite3_column_int64(row, 7),
                                                .takes_over = sqlite3_column_int(row, 8) } };
    state.end_ts = SEA_MAX(sea_clamp_time(sqlite3_column_int64(row, 9)), state.ts);
    state.types = SEA_TYPE_BIT(state.detail.state == SEA_RUNNING ? SEA_SCHED : SEA_OFF_CPU);
    return state;
}

int sea_each_open_state(sqlite3 *db, int (*visit)(void *context, const struct sea_open_state *state), void *context)
{
    if (!has_table(db))
        return SQLITE_OK;
    sqlite3_stmt *row;
    int rc = sqlite3_prepare_v2(db,
                                "SELECT id, ts, incomplete, state, cause, cpu, priority, peer, takes_over,"
                                " (SELECT value FROM meta WHERE key = 'end_ts') FROM open_state",
                                -1, &row, NULL);
    while (rc == SQLITE_OK && (rc = sqlite3_step(row)) == SQLITE_ROW) {
        struct sea_open_state state = state_at(row);
        rc = visit(context, &state);
    }
    sqlite3_finalize(row);
    return rc == SQLITE_DONE ? SQLITE_OK : rc;
}

struct sea_bytes sea_pack_open_state(struct sea_packer *packer, const struct sea_open_state *state)
{
    uint8_t op[SEA_MAX_KERNEL_OP_BYTES + SEA_MAX_VARINT], time[SEA_MAX_VARINT];
    uint8_t *op_end = sea_put_state(op, SEA_STATE_HAS_DURATION, (uint64_t)state->end_ts - (uint64_t)state->ts,
                                    state->incomplete, &state->detail);
    struct sea_bytes columns[SEA_COLUMN_COUNT] = {
        [SEA_OPS] = { op, (size_t)(op_end - op) },
        [SEA_TIMES] = { time, (size_t)(sea_put_varint(time, (uint64_t)state->end_ts) - time) },
    };
    return sea_chunk_pack(packer, columns);
}

struct destination {
    sqlite3 *db;
    struct sea_packer *packer;
};

static int store(void *context, const struct sea_open_state *state)
{
    const struct destination *to = context;
    struct sea_bytes data = sea_pack_open_state(to->packer, state);
    const struct sea_value values[] = {
        sea_int(state->id),
        sea_int(state->types | SEA_CHUNK_NO_SPANS),
        sea_int(sea_scale_of(state->ts, state->end_ts)),
        sea_int(state->ts),
        sea_int(state->end_ts),
        sea_int(SEA_CODEC_COLUMNS),
        { SEA_BLOB, (uint32_t)data.size, .text = (const char *)data.at },
    };
    return sea_execute(to->db,
                       "INSERT INTO chunk(first_id, events, types, scale, ts, end_ts, depth, codec, data)"
                       " VALUES(?, 1, ?, ?, ?, ?, 0, ?, ?)",
                       values, SEA_COUNT(values));
}

int sea_store_open_states(sqlite3 *db)
{
    if (!has_table(db))
        return SQLITE_OK;
    struct destination to = { db, sea_packer_new() };
    int rc = sea_each_open_state(db, store, &to);
    sea_packer_free(to.packer);
    if (rc != SQLITE_OK)
        return rc;
    return sqlite3_exec(db,
                        "UPDATE ledger SET emitted = emitted + (SELECT count(*) FROM open_state),"
                        " stored = stored + (SELECT count(*) FROM open_state) WHERE upid = 0; DROP TABLE open_state",
                        NULL, NULL, NULL);
}
