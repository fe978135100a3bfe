#include "storage/write/writer_private.h"

#include "base/memory.h"
#include "base/os.h"
#include "storage/format/binned.h"
#include "storage/format/schema.h"

enum { MOST_IDS_IN_USE = 1 << 22 };

#define POOLS(writer) \
    { \
        &(writer)->label_ids, &(writer)->track_ids, &(writer)->symbol_ids, &(writer)->stack_ids, \
            &(writer)->sample_stack_ids \
    }
#define IDS_OF(table) "SELECT DISTINCT id FROM " table " WHERE id BETWEEN ? AND ? ORDER BY id DESC"

int sea_writer_create(const char *path, enum sea_page_size page_bytes, struct sea_writer **out, struct sea_error *error)
{
    struct sea_write_queue *write_queue;
    if (sea_write_queue_create(path, page_bytes, &write_queue, error) < 0)
        return -1;
    *out = SEA_NEW(struct sea_writer);
    (*out)->write_queue = write_queue;
    sea_id_pool_init(&(*out)->label_ids, 1, UINT32_MAX);
    sea_id_pool_init(&(*out)->track_ids, 1, SEA_MAX_TRACKS - 1);
    sea_id_pool_init(&(*out)->symbol_ids, 1, UINT32_MAX);
    sea_id_pool_init(&(*out)->stack_ids, 1, SEA_FIRST_SAMPLE_STACK - 1);
    sea_id_pool_init(&(*out)->sample_stack_ids, SEA_FIRST_SAMPLE_STACK, UINT32_MAX);
    return 0;
}

int sea_writer_close(struct sea_writer *writer, struct sea_error *error)
{
    if (writer->policy)
        writer->policy->close(writer);
    sea_label_blocks_flush(writer);
    int rc = sea_write_queue_close(writer->write_queue, error);
    sea_label_block_release(&writer->label_blocks.open);
    sea_map_clear(&writer->labels);
    sea_map_clear(&writer->stacks);
    sea_recent_names_release(&writer->recent);
    sea_writer_free_symbols(writer);
    struct sea_id_pool *pools[] = POOLS(writer);
    for (size_t i = 0; i < SEA_COUNT(pools); i++)
        sea_id_pool_release(pools[i]);
    sea_samples_free(writer->samples);
    arrfree(writer->key);
    free(writer->policy);
    free(writer);
    return rc;
}

void sea_writer_set_meta(struct sea_writer *writer, const char *key, struct sea_value value)
{
    SEA_QUEUE_SQL(writer->write_queue, "INSERT OR REPLACE INTO meta VALUES(?, ?)", sea_text(key), value);
}

void sea_writer_start(struct sea_writer *writer, const char *name, int64_t ts)
{
    char *boot_id = sea_boot_id(), *host = sea_host_name();
    sea_writer_set_meta(writer, "name", sea_text(name));
    sea_writer_set_meta(writer, "state", sea_text(SEA_STATE_RECORDING));
    sea_writer_set_meta(writer, "written_by", sea_text("Seatrace " SEA_VERSION));
    sea_writer_set_meta(writer, "host", sea_text(host));
    sea_writer_set_meta(writer, "boot_id", sea_text(boot_id));
    sea_writer_set_meta(writer, "clock", sea_text(SEA_CLOCK_NAME));
    sea_writer_set_meta(writer, "start_ts", sea_int(ts));
    sea_writer_set_meta(writer, "start_wall_ns", sea_int(sea_wall_ns() - (sea_now_ns() - ts)));
    free(boot_id);
    free(host);
}

void sea_writer_end(struct sea_writer *writer, const char *reason)
{
    sea_writer_set_meta(writer, "state", sea_text(SEA_STATE_COMPLETE));
    sea_writer_set_meta(writer, "stop_reason", sea_text(reason));
}

bool sea_writer_is_full(const struct sea_writer *writer)
{
    const struct sea_id_pool *pools[] = POOLS(writer);
    for (size_t i = 0; i < SEA_COUNT(pools); i++)
        if (sea_id_pool_is_short(pools[i]))
            return true;
    return writer->is_short_of_ids || writer->track_ids.rounds >= SEA_TRACK_ROUNDS;
}

void sea_writer_reuse_ids(struct sea_writer *writer)
{
    struct sea_id_pool *pools[] = POOLS(writer);
    for (size_t i = 0; i < SEA_COUNT(pools); i++)
        sea_id_pool_reuse(pools[i]);
    writer->reuses_ids = true;
}

void sea_writer_turn_ids(struct sea_writer *writer)
{
    struct sea_write_queue *queue = writer->write_queue;
    if (sea_id_pool_turn(&writer->label_ids, queue, IDS_OF("label"), MOST_IDS_IN_USE) == SEA_POOL_ASKS)
        sea_forget_known_names(&writer->recent.labels);
    if (sea_id_pool_turn(&writer->track_ids, queue, IDS_OF("track"), MOST_IDS_IN_USE) == SEA_POOL_ASKS)
        sea_forget_known_names(&writer->recent.tracks);
    if (sea_id_pool_turn(&writer->symbol_ids, queue, IDS_OF("symbol"), MOST_IDS_IN_USE) == SEA_POOL_TURNS)
        sea_writer_forget_symbols(writer);
    const char *stacks = writer->samples ? IDS_OF("stack_row") : IDS_OF("stack");
    if (sea_id_pool_turn(&writer->stack_ids, queue, stacks, MOST_IDS_IN_USE) == SEA_POOL_ASKS)
        sea_forget_known_names(&writer->recent.stacks);
}

struct sea_write_queue_status sea_writer_status(struct sea_writer *writer)
{
    return sea_write_queue_status(writer->write_queue);
}

struct sea_write_queue *sea_writer_queue(const struct sea_writer *writer)
{
    return writer->write_queue;
}

void sea_writer_put_chunk(struct sea_writer *writer, const struct sea_chunk_row *row,
                          const struct sea_bytes columns[SEA_COLUMN_COUNT])
{
    struct sea_value values[SEA_CHUNK_ROW_VALUES];
    sea_chunk_row_values(++writer->last_chunk, row, values);
    for (size_t i = 0; i < SEA_COLUMN_COUNT; i++)
        writer->chunk_bytes += columns[i].size;
    writer->has_new_events = true;
    if (!writer->has_bins && (writer->has_bins = sea_may_be_binned(columns)))
        sea_write_queue_call(writer->write_queue, sea_schema_add_bins, NULL, 0);
    sea_write_queue_put_chunk(writer->write_queue, SEA_INSERT_CHUNK, values, SEA_COUNT(values), columns);
}

uint32_t sea_writer_add_process(struct sea_writer *writer, const struct sea_process *process)
{
    uint32_t upid = ++writer->last_upid;
    struct sea_value rank = process->rank < 0 ? sea_text(NULL) : sea_int(process->rank);
    SEA_QUEUE_SQL(writer->write_queue, "INSERT INTO process VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", sea_int(upid),
                  sea_int(process->pid), sea_text(process->name), sea_text(process->cmdline), sea_text(process->host),
                  sea_int(process->uid), sea_text(process->cgroup), sea_text(process->unit), rank,
                  sea_int(process->ns_pid));
    return upid;
}

void sea_writer_rename_process(struct sea_writer *writer, uint32_t upid, const char *name)
{
    SEA_QUEUE_SQL(writer->write_queue, "UPDATE process SET name = ? WHERE upid = ?", sea_text(name), sea_int(upid));
}

void sea_writer_end_process(struct sea_writer *writer, uint32_t upid)
{
    if (writer->policy)
        writer->policy->end_process(writer, upid);
}

uint32_t sea_writer_add_thread(struct sea_writer *writer, const struct sea_owner *owner, int32_t ns_tid,
                               const char *name)
{
    uint32_t utid = ++writer->last_utid;
    SEA_QUEUE_SQL(writer->write_queue, "INSERT INTO thread VALUES(?, ?, ?, ?, ?, ?)", sea_int(utid),
                  sea_int(owner->upid), sea_int(owner->pid), sea_int_or_null(owner->tid), sea_text(name),
                  sea_int(ns_tid));
    return utid;
}

void sea_writer_rename_thread(struct sea_writer *writer, uint32_t utid, uint32_t track, const char *name)
{
    SEA_QUEUE_SQL(writer->write_queue, "UPDATE thread SET name = ? WHERE utid = ?", sea_text(name), sea_int(utid));
    SEA_QUEUE_SQL(writer->write_queue, "UPDATE track SET name = ? WHERE id = ?", sea_text(name), sea_int(track));
}

uint32_t sea_writer_next_track(struct sea_writer *writer, uint32_t upid, const char *kind)
{
    uint32_t id = sea_id_pool_next(&writer->track_ids);
    if (!id)
        return 0;
    if (writer->policy)
        writer->policy->add_track(writer, id, upid, kind);
    return id;
}

uint32_t sea_writer_add_track(struct sea_writer *writer, const struct sea_owner *owner, const char *kind,
                              const char *name, const char *group_name)
{
    uint32_t id = sea_writer_next_track(writer, owner->upid, kind);
    if (!id)
        return 0;
    SEA_QUEUE_SQL(writer->write_queue, "INSERT INTO track VALUES(?, ?, ?, ?, ?, ?)", sea_int(id), sea_text(name),
                  sea_text(kind), sea_int_or_null(owner->upid), sea_int_or_null(owner->utid), sea_text(group_name));
    return id;
}

static void append_to_key(struct sea_writer *writer, const char *text)
{
    arrput(writer->key, text != NULL);
    if (text)
        sea_append(&writer->key, text, strlen(text) + 1);
}

void sea_writer_make_key(struct sea_writer *writer, const char *name, const char *domain, const char *kind,
                         uint32_t symbol)
{
    arrsetlen(writer->key, sizeof(symbol));
    memcpy(writer->key, &symbol, sizeof(symbol));
    append_to_key(writer, name);
    append_to_key(writer, domain);
    append_to_key(writer, kind);
}

uint32_t sea_writer_next_label(struct sea_writer *writer, const char *name, const char *kind, uint32_t symbol)
{
    uint32_t id = sea_id_pool_next(&writer->label_ids);
    bool may_change = false;
    if (!name)
        name = sea_writer_symbol_name(writer, symbol, &may_change);
    if (writer->policy)
        writer->policy->add_label(writer, id, name, kind, may_change ? symbol : 0);
    return id;
}

uint32_t sea_writer_label(struct sea_writer *writer, const char *name, const char *domain, const char *kind,
                          uint32_t symbol)
{
    sea_writer_make_key(writer, name, domain, kind, symbol);
    uint32_t *id = sea_map_find_or_add(&writer->labels, writer->key, arrlenu(writer->key), sizeof(*id));
    if (!*id) {
        *id = sea_writer_next_label(writer, name, kind, symbol);
        sea_writer_use_symbol(writer, symbol);
        if (!sea_label_blocks_add(writer, *id, name, domain, kind, symbol))
            SEA_QUEUE_SQL(writer->write_queue,
                          writer->label_blocks.exist ? "INSERT INTO label_row VALUES(?, ?, ?, ?, ?)"
                                                     : "INSERT INTO label VALUES(?, ?, ?, ?, ?)",
                          sea_int(*id), sea_text(name), sea_text(domain), sea_text(kind), sea_int_or_null(symbol));
    }
    return *id;
}

uint32_t sea_writer_stack(struct sea_writer *writer, const uint32_t *symbols, size_t count)
{
    uint32_t *id = sea_map_find_or_add(&writer->stacks, symbols, count * sizeof(*symbols), sizeof(*id));
    if (!*id) {
        *id = sea_id_pool_next(&writer->stack_ids);
        for (size_t depth = 0; depth < count; depth++)
            sea_writer_use_symbol(writer, symbols[depth]);
        for (size_t depth = 0; depth < count; depth++)
            SEA_QUEUE_SQL(writer->write_queue,
                          writer->samples ? "INSERT INTO stack_row VALUES(?, ?, ?)"
                                          : "INSERT INTO stack VALUES(?, ?, ?)",
                          sea_int(*id), sea_int((int64_t)depth), sea_int_or_null(symbols[depth]));
    }
    return *id;
}

uint32_t sea_writer_add_method(struct sea_writer *writer, const struct sea_jit_method *method)
{
    uint32_t id = ++writer->last_method;
    SEA_QUEUE_SQL(writer->write_queue, "INSERT INTO jit_method VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL)", sea_int(id),
                  sea_int(method->upid), sea_int(method->method_id), sea_int_or_null(method->parent_method_id),
                  sea_text(method->name), sea_text(method->file), sea_text(method->module),
                  sea_int((int64_t)method->address), sea_int(method->size), sea_int(method->ts));
    return id;
}

void sea_writer_end_method(struct sea_writer *writer, uint32_t id, int64_t ts)
{
    SEA_QUEUE_SQL(writer->write_queue, "UPDATE jit_method SET end_ts = ? WHERE id = ?", sea_int(ts), sea_int(id));
}

static void add_gap(struct sea_writer *writer, const char *sql, const struct sea_owner *owner, int64_t ts,
                    int64_t end_ts, uint64_t events, const char *reason)
{
    struct sea_value count = events == SEA_UNKNOWN_COUNT ? sea_text(NULL) : sea_int((int64_t)events);
    SEA_QUEUE_SQL(writer->write_queue, sql, sea_int(ts), sea_int(SEA_MAX(end_ts - ts, 0)), count, sea_text(reason),
                  sea_int_or_null(owner->upid), sea_int_or_null(owner->utid), sea_int_or_null(owner->pid),
                  sea_int_or_null(owner->tid));
}

void sea_writer_add_loss(struct sea_writer *writer, const struct sea_owner *owner, int64_t ts, int64_t end_ts,
                         uint64_t events, const char *reason)
{
    add_gap(writer, "INSERT INTO loss VALUES(?, ?, ?, ?, ?, ?, ?, ?)", owner, ts, end_ts, events, reason);
}

void sea_writer_add_stall(struct sea_writer *writer, const struct sea_owner *owner, int64_t ts, int64_t end_ts)
{
    add_gap(writer, "INSERT INTO stall VALUES(?, ?, ?, ?, ?, ?, ?, ?)", owner, ts, end_ts, 0, "ring_full");
}

void sea_writer_set_ledger(struct sea_writer *writer, uint32_t upid, const struct sea_ledger *ledger)
{
    struct sea_ledger sum = writer->sample_ledger;
    if (!upid) {
        writer->kernel_ledger = *ledger;
        sum.stored += ledger->stored;
        sum.dropped += ledger->dropped;
        sum.filtered += ledger->filtered;
        sum.folded += ledger->folded;
        sum.evicted += ledger->evicted;
        ledger = &sum;
    }
    if (writer->policy) {
        writer->policy->set_ledger(writer, upid, ledger);
        return;
    }
    SEA_QUEUE_SQL(
        writer->write_queue, "INSERT OR REPLACE INTO ledger VALUES(?1, ?2 + ?3 + ?4 + ?5 + ?6, ?2, ?3, ?4, ?5, ?6)",
        sea_int(upid), sea_int((int64_t)ledger->stored), sea_int((int64_t)ledger->dropped),
        sea_int((int64_t)ledger->filtered), sea_int((int64_t)ledger->folded), sea_int((int64_t)ledger->evicted));
}

void sea_writer_add_diagnostic(struct sea_writer *writer, uint32_t upid, const char *what, uint64_t count)
{
    SEA_QUEUE_SQL(writer->write_queue,
                  "INSERT INTO diagnostic VALUES(?, ?, ?) ON CONFLICT DO UPDATE SET count = count + excluded.count",
                  sea_int(upid), sea_text(what), sea_int((int64_t)count));
}
