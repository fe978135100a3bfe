/* The input changes a sound session: each four bytes choose a statement and the number that it writes. */
#include "tests/fuzz/import.h"

static const char trace[] =
    "[{\"ph\":\"X\",\"ts\":1,\"dur\":9,\"tid\":1,\"args\":{\"a\":[1]},\"bind_id\":1,\"flow_out\":1},"
    "{\"ph\":\"B\",\"ts\":2,\"tid\":1},{\"ph\":\"b\",\"ts\":3},{\"ph\":\"C\",\"ts\":4,\"args\":{\"v\":1}},"
    "{\"ph\":\"X\",\"ts\":5,\"dur\":1,\"tid\":2,\"bind_id\":1,\"flow_in\":1}]"
    "{\"systemTraceEvents\":\"a-1 [0] 0.1: sched_switch: a:1 [1] S ==> b:2 [1]\\nCPU:0 [LOST 1 EVENTS]\\n"
    "b-2 [0] 0.2: e: f=1\\n\"}";

static const char *const changes[] = {
    "UPDATE chunk SET first_id = first_id + ?2 WHERE id = ?1",
    "UPDATE chunk SET first_id = ?2 WHERE id = ?1",
    "UPDATE chunk SET events = ?2 WHERE id = ?1",
    "UPDATE chunk SET depth = ?2, parent_id = ?2 WHERE id = ?1",
    "UPDATE chunk SET id = ?2 WHERE id = ?1",
    "UPDATE chunk SET data = substr(data, 1, ?2) WHERE id = ?1",
    "DELETE FROM chunk WHERE id = ?1 + 0 * ?2",
    "UPDATE track SET id = ?2, kind = NULL WHERE id = ?1",
    "UPDATE label SET id = ?2, name = NULL, symbol_id = ?2 WHERE id = ?1",
    "UPDATE thread SET upid = ?2, tid = ?2 WHERE utid = ?1",
    "UPDATE ledger SET stored = ?2, dropped = ?2 WHERE upid = ?1",
    "UPDATE loss SET ts = ?2, dur = ?2, events = ?2 WHERE rowid = ?1",
    "UPDATE meta SET value = ?2 WHERE key LIKE iif(?1 % 2, 'start%', 'end%')",
    "INSERT INTO stack VALUES(?1, ?2, ?2)",
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    write_input("trace", trace, data, 0);
    char *session = sea_strdup(in_scratch("in.seadb"));
    sqlite3 *db;
    if (!import_input("trace") || rename(in_scratch("out.seadb"), session) != 0 ||
        sqlite3_open(session, &db) != SQLITE_OK)
        abort();
    sqlite3_exec(db, "PRAGMA synchronous = OFF; BEGIN", NULL, NULL, NULL);
    for (const uint8_t *at = data; at + 4 <= data + SEA_MIN(size, 256); at += 4) {
        sqlite3_stmt *change;
        if (sqlite3_prepare_v2(db, changes[at[0] % SEA_COUNT(changes)], -1, &change, NULL) != SQLITE_OK)
            abort();
        sqlite3_bind_int(change, 1, at[1] % 16);
        sqlite3_bind_int64(change, 2, (int64_t)((uint64_t)(int8_t)at[2] << at[3] % 64));
        sqlite3_step(change);
        sqlite3_finalize(change);
    }
    sqlite3_exec(db, "COMMIT", NULL, NULL, NULL);
    sqlite3_close(db);
    import_input("in.seadb");
    free(session);
    return 0;
}
