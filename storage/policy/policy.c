/* The accounts of a session that folds or evicts. Sources count an event as stored; here it moves on. */
#include "storage/write/writer_private.h"

#include "base/memory.h"
#include "storage/policy/eviction.h"

enum { COMMITS_PER_RING = 8 };

void sea_writer_set_policy(struct sea_writer *writer, const struct sea_storage_policy *policy, int64_t ts)
{
    const struct {
        const char *key;
        int64_t value;
    } settings[] = {
        { "ring_bytes", (int64_t)policy->ring_bytes },
        { "ring_ns", policy->ring_ns },
        { "min_duration_ns", policy->min_duration_ns },
        { "max_depth", policy->max_depth },
        { "aggregate", policy->aggregates },
    };
    for (size_t i = 0; i < SEA_COUNT(settings); i++) {
        if (settings[i].value) {
            sea_writer_set_meta(writer, settings[i].key, sea_int(settings[i].value));
            writer->keeps_accounts = true;
        }
    }
    writer->policy = *policy;
    writer->committed_at = ts;
    if (policy->aggregates)
        writer->paths = sea_paths_new(writer);
    if (!policy->ring_bytes && !policy->ring_ns)
        return;
    writer->epoch = 1;
    writer->last_chunk = SEA_RING_FIRST_CHUNK - 1;
    sea_writer_set_meta(writer, "recording_start_ts", sea_int(ts));
    sea_write_queue_call(writer->write_queue, sea_eviction_create, NULL, 0);
}

struct sea_account *sea_account_of(struct sea_writer *writer, uint32_t upid)
{
    struct sea_account *account = sea_map_find_or_add(&writer->accounts, &upid, sizeof(upid), sizeof(*account));
    account->upid = upid;
    return account;
}

struct sea_account *sea_account_of_track(struct sea_writer *writer, uint32_t track)
{
    return sea_account_of(writer, writer->origins[track - 1].upid);
}

void sea_writer_learn_label(struct sea_writer *writer, const char *name, const char *kind)
{
    struct sea_traits traits = { UINT64_MAX, .is_task = kind && strcmp(kind, "task") == 0 };
    for (size_t i = 0; i < writer->policy.trigger_count; i++) {
        const struct sea_trigger *trigger = &writer->policy.triggers[i];
        if (!sea_trigger_names(trigger, name))
            continue;
        traits.triggers |= 1U << i;
        if (trigger->types & SEA_TYPE_BIT(SEA_SLICE))
            traits.least_ns = trigger->orders & SEA_BELOW ? 0 : SEA_MIN(traits.least_ns, (uint64_t)trigger->limit);
    }
    arrput(writer->traits, traits);
}

void sea_writer_log(struct sea_writer *writer, enum sea_eviction_entry kind, int64_t id, int64_t amount)
{
    if (!writer->epoch)
        return;
    /* Another thread's state may name a thread as its waker a little after that has ended. Its process goes last. */
    int64_t delay = !writer->has_kernel_tracks         ? 0
                    : kind == SEA_EVICTION_TRACK_END   ? 2
                    : kind == SEA_EVICTION_PROCESS_END ? 4
                                                       : 0;
    SEA_QUEUE_SQL(writer->write_queue, "INSERT OR IGNORE INTO ring_entry VALUES(?, ?, ?, ?)",
                  sea_int(writer->epoch + delay), sea_int(kind), sea_int(id), sea_int(amount));
    writer->is_epoch_used = true;
}

void sea_writer_end_process(struct sea_writer *writer, uint32_t upid)
{
    if (writer->keeps_accounts)
        sea_account_of(writer, upid)->has_ended = true;
}

static struct sea_value change(uint64_t now, uint64_t before)
{
    return sea_int((int64_t)(now - before));
}

/* Adds differences to the row, as eviction changes it too. */
static void write_account(struct sea_writer *writer, struct sea_account *account)
{
    struct sea_ledger now = account->given, *before = &account->written;
    uint64_t folded = writer->paths ? now.stored : SEA_MIN(account->folded, now.stored);
    now.stored -= folded;
    now.folded += folded;
    if (account->is_written && memcmp(&now, before, sizeof(now)) == 0)
        return;
    SEA_QUEUE_SQL(writer->write_queue,
                  "INSERT INTO ledger VALUES(?1, ?2 + ?3 + ?4 + ?5, ?2, ?3, ?4, ?5, 0)" SEA_ADD_TO_LEDGER,
                  sea_int(account->upid), change(now.stored, before->stored), change(now.dropped, before->dropped),
                  change(now.filtered, before->filtered), change(now.folded, before->folded));
    if (now.stored != before->stored || now.dropped != before->dropped)
        sea_writer_log(writer, SEA_EVICTION_STORED, account->upid, (int64_t)(now.stored - before->stored));
    writer->folded += now.folded - before->folded;
    account->is_written = true;
    *before = now;
}

static void end_epoch(struct sea_writer *writer, int64_t ts)
{
    const struct sea_storage_policy *policy = &writer->policy;
    if (writer->is_epoch_used)
        SEA_QUEUE_SQL(writer->write_queue, "INSERT INTO ring_epoch VALUES(?, ?, ?, ?)", sea_int(writer->epoch),
                      sea_int(writer->committed_at), sea_int(ts), sea_int(writer->last_chunk));
    writer->epoch += writer->is_epoch_used;
    writer->is_epoch_used = false;
    /* The file has to hold the next commit as well, before that one evicts. */
    struct sea_eviction_limits limits = { policy->ring_bytes - policy->ring_bytes / COMMITS_PER_RING,
                                          policy->ring_ns ? ts - policy->ring_ns : -SEA_MAX_TIME,
                                          &writer->ring_events };
    if (!writer->is_ring_held)
        sea_write_queue_call(writer->write_queue, sea_evict, &limits, sizeof(limits));
}

void sea_accounts_commit(struct sea_writer *writer, int64_t ts)
{
    if (writer->paths)
        sea_paths_commit(writer->paths);
    for (struct sea_account *account = sea_map_first(&writer->accounts), *next; account; account = next) {
        next = sea_map_next(account);
        write_account(writer, account);
        if (!account->has_ended)
            continue;
        sea_writer_log(writer, SEA_EVICTION_PROCESS_END, account->upid, 0);
        sea_paths_forget(writer->paths, account->root);
        sea_map_remove(&writer->accounts, account);
    }
    if (writer->epoch)
        end_epoch(writer, ts);
    writer->committed_at = ts;
    writer->committed_bytes = writer->chunk_bytes;
}

void sea_accounts_close(struct sea_writer *writer)
{
    if (writer->epoch) {
        sea_write_queue_call(writer->write_queue, sea_eviction_finish, NULL, 0);
        sea_write_queue_commit(writer->write_queue);
    }
    for (struct sea_account *account = sea_map_first(&writer->accounts); account; account = sea_map_next(account))
        sea_paths_forget(writer->paths, account->root);
    free(writer->paths);
    sea_map_clear(&writer->accounts);
    arrfree(writer->origins);
    arrfree(writer->traits);
    free(writer->draft);
}

bool sea_writer_needs_commit(const struct sea_writer *writer)
{
    uint64_t ring_bytes = writer->policy.ring_bytes;
    return ring_bytes && writer->chunk_bytes - writer->committed_bytes >= ring_bytes / COMMITS_PER_RING;
}

void sea_writer_hold_ring(struct sea_writer *writer, bool is_held)
{
    writer->is_ring_held = is_held;
}

uint64_t sea_writer_chunk_bytes(const struct sea_writer *writer)
{
    return writer->chunk_bytes;
}

uint64_t sea_writer_kept_events(const struct sea_writer *writer, uint64_t stored)
{
    return writer->epoch ? writer->ring_events : stored - SEA_MIN(stored, writer->folded);
}
