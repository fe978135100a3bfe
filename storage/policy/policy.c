/* A policy's hooks in the writer, and its ledgers. Sources count an event as stored; here it may move on to folded, and
 * in eviction.c to evicted. */
#include "storage/policy/policy.h"

#include "base/units.h"
#include "storage/policy/chunk_watch.h"
#include "storage/policy/eviction.h"
#include "storage/write/track_private.h"

/* An epoch's end makes a row of each open chunk, so it lasts this long for each of them. */
#define EPOCH_NS_PER_CHUNK (20 * SEA_NS_PER_MS)

enum { EPOCHS_PER_RING = 8, STACK_SETS_PER_RING = 4, GENERATIONS_PER_RING = 16, GENERATION_BYTES = 1 << 20 };

/* One process's ledger. */
struct account {
    uint32_t upid;
    struct sea_ledger given, written;
    uint64_t folded; /* of the events given as stored */
    struct sea_call_path *root;
    bool is_written, has_ended;
};

struct policy {
    struct sea_policy_hooks hooks;
    struct sea_folding folding;
    struct sea_watcher watcher;
    struct sea_map accounts; /* by upid */
    struct origin {
        uint32_t upid;
        bool is_kernel; /* it holds the kernel's events or samples, and so no slices */
    } last_origin;      /* of the track that was added last, which is the next to be opened */
    uint32_t *upids;    /* by track, from 1, if the session aggregates */
    uint64_t folded;

    uint64_t ring_bytes;
    int64_t ring_ns;
    int64_t epoch, epoch_ts; /* its number, which is 0 without a ring, and its start */
    uint64_t bytes_before_epoch;
    bool has_kernel_tracks, has_new_entries, is_ring_held;
    _Atomic uint64_t ring_events;    /* set by the write queue's thread, until that is closed */
    _Atomic bool has_unused_symbols; /* likewise */
    _Atomic int64_t evicted_until;   /* likewise */
};

static struct policy *policy_of(const struct sea_writer *writer)
{
    return (struct policy *)writer->policy;
}

static struct account *account_of(struct policy *policy, uint32_t upid)
{
    struct account *account = sea_map_find_or_add(&policy->accounts, &upid, sizeof(upid), sizeof(*account));
    account->upid = upid;
    return account;
}

/* The root of the call paths of a track's process, or NULL unless the session aggregates. */
static struct sea_call_path *root_of(struct policy *policy, uint32_t track)
{
    if (!policy->watcher.paths)
        return NULL;
    struct account *account = account_of(policy, policy->upids[track - 1]);
    if (!account->root)
        account->root = sea_paths_add_root(account->upid);
    return account->root;
}

/* Tells a ring what to do when it evicts the present epoch. */
static void add_entry(struct sea_writer *writer, enum sea_eviction_entry kind, int64_t id, int64_t amount)
{
    struct policy *policy = policy_of(writer);
    if (!policy->epoch)
        return;
    /* Another thread's state may name a thread as its waker a little after that has ended. Its process goes last. */
    int64_t delay = !policy->has_kernel_tracks         ? 0
                    : kind == SEA_EVICTION_TRACK_END   ? 2
                    : kind == SEA_EVICTION_PROCESS_END ? 4
                                                       : 0;
    SEA_QUEUE_SQL(
        writer->write_queue,
        "INSERT INTO ring_entry VALUES(?, ?, ?, ?) ON CONFLICT DO UPDATE SET amount = amount + excluded.amount",
        sea_int(policy->epoch + delay), sea_int(kind), sea_int(id), sea_int(amount));
    policy->has_new_entries = true;
}

static void add_label(struct sea_writer *writer, uint32_t id, const char *name, const char *kind, uint32_t symbol)
{
    struct policy *policy = policy_of(writer);
    if (policy->folding.min_ns || policy->folding.max_depth)
        sea_set_label_class(&policy->folding.is_task, id, kind && strcmp(kind, "task") == 0);
    if (policy->watcher.trigger_count)
        sea_watch_label(&policy->watcher, id, name, kind, symbol);
}

static void settle_symbol(struct sea_writer *writer, uint32_t symbol, const char *name)
{
    sea_watch_symbol(&policy_of(writer)->watcher, symbol, name);
}

static void add_track(struct sea_writer *writer, uint32_t id, uint32_t upid, const char *kind)
{
    struct policy *policy = policy_of(writer);
    bool is_kernel = strcmp(kind, SEA_KERNEL_TRACK) == 0 || strcmp(kind, SEA_SAMPLE_TRACK) == 0;
    policy->last_origin = (struct origin){ upid, is_kernel };
    policy->has_kernel_tracks |= is_kernel;
    if (policy->watcher.paths) {
        arrsetlen(policy->upids, SEA_MAX(arrlenu(policy->upids), id));
        policy->upids[id - 1] = upid;
    }
}

static void open_track(struct sea_track *track)
{
    struct policy *policy = policy_of(track->writer);
    track->is_watched = !policy->last_origin.is_kernel;
    if (track->is_watched && (policy->folding.min_ns || policy->folding.max_depth))
        track->fold = sea_fold_new(track, &policy->folding, &account_of(policy, policy->last_origin.upid)->folded);
}

static bool watches(const struct policy *policy)
{
    return policy->watcher.paths || policy->watcher.trigger_count;
}

static void read_chunk(struct sea_track *track)
{
    struct policy *policy = policy_of(track->writer);
    if (watches(policy) && track->is_watched)
        sea_watch_chunk(&policy->watcher, root_of(policy, track->id), track);
}

static void close_track(struct sea_track *track)
{
    sea_watch_close(track);
    add_entry(track->writer, SEA_EVICTION_TRACK_END, track->id, 0);
}

static void end_span(struct sea_writer *writer, const struct sea_span *span, int64_t ts, unsigned incomplete)
{
    struct policy *policy = policy_of(writer);
    if (watches(policy))
        sea_watch_span(&policy->watcher, root_of(policy, sea_track_of(span->id)), span, ts, incomplete);
}

static void add_flow(struct sea_writer *writer, int64_t id, int64_t from_ts)
{
    sea_watch_flow(&policy_of(writer)->watcher, id, from_ts);
}

/* The ring may have had no room to carry the slice. */
static void end_crossing(struct sea_writer *writer, int64_t id)
{
    struct policy *policy = policy_of(writer);
    if (!policy->epoch)
        return;
    SEA_QUEUE_SQL(writer->write_queue, "INSERT OR IGNORE INTO ring_entry SELECT ?, ?, id, 0 FROM crossing WHERE id = ?",
                  sea_int(policy->epoch), sea_int(SEA_EVICTION_SLICE_END), sea_int(id));
    policy->has_new_entries = true;
}

static void forget_stacks(struct sea_writer *writer, uint32_t first_id, uint32_t last_id)
{
    add_entry(writer, SEA_EVICTION_STACKS_END, last_id, first_id);
}

static void set_ledger(struct sea_writer *writer, uint32_t upid, const struct sea_ledger *ledger)
{
    account_of(policy_of(writer), upid)->given = *ledger;
}

static void end_process(struct sea_writer *writer, uint32_t upid)
{
    account_of(policy_of(writer), upid)->has_ended = true;
}

static struct sea_value change(uint64_t now, uint64_t before)
{
    return sea_int((int64_t)(now - before));
}

/* Adds differences to the row, as eviction changes it too. */
static void write_account(struct sea_writer *writer, struct account *account)
{
    struct sea_ledger now = account->given, *before = &account->written;
    uint64_t folded = writer->discards_events ? now.stored : SEA_MIN(account->folded, now.stored);
    now.stored -= folded;
    now.folded += folded;
    if (account->is_written && memcmp(&now, before, sizeof(now)) == 0)
        return;
    SEA_QUEUE_SQL(writer->write_queue,
                  "INSERT INTO ledger VALUES(?1, ?2 + ?3 + ?4 + ?5, ?2, ?3, ?4, ?5, 0)" SEA_ADD_TO_LEDGER,
                  sea_int(account->upid), change(now.stored, before->stored), change(now.dropped, before->dropped),
                  change(now.filtered, before->filtered), change(now.folded, before->folded));
    if (now.stored != before->stored || now.dropped != before->dropped)
        add_entry(writer, SEA_EVICTION_STORED, account->upid, (int64_t)(now.stored - before->stored));
    policy_of(writer)->folded += now.folded - before->folded;
    account->is_written = true;
    *before = now;
}

static void end_epoch(struct sea_writer *writer, int64_t ts)
{
    struct policy *policy = policy_of(writer);
    if (sea_recent_names_end_generation(writer))
        add_entry(writer, SEA_EVICTION_GENERATION_END, writer->recent.generation - 1, 0);
    bool is_used = writer->has_new_events || policy->has_new_entries;
    if (is_used)
        SEA_QUEUE_SQL(writer->write_queue, "INSERT INTO ring_epoch SELECT ?, ?, ?, ?, max(rowid) FROM late_note",
                      sea_int(policy->epoch), sea_int(policy->epoch_ts), sea_int(ts), sea_int(writer->last_chunk));
    policy->epoch += is_used;
    policy->epoch_ts = ts;
    policy->bytes_before_epoch = writer->chunk_bytes;
    policy->has_new_entries = writer->has_new_events = false;
    /* The file has to hold the next epoch as well, before that one evicts. */
    struct sea_eviction_limits limits = { policy->ring_bytes - policy->ring_bytes / EPOCHS_PER_RING,
                                          policy->ring_ns ? ts - policy->ring_ns : -SEA_MAX_TIME,
                                          &policy->has_unused_symbols, &policy->evicted_until };
    /* The writer has to know when symbols go, so they do not go with their labels and stacks. */
    if (atomic_exchange(&policy->has_unused_symbols, false)) {
        writer->symbols.sweeps++;
        sea_write_queue_call(writer->write_queue, sea_evict_symbols, NULL, 0);
    }
    sea_writer_turn_ids(writer);
    if (!policy->is_ring_held)
        sea_write_queue_call(writer->write_queue, sea_evict, &limits, sizeof(limits));
}

static bool must_close_chunks(const struct sea_writer *writer, int64_t ts, size_t open_chunks)
{
    const struct policy *policy = policy_of(writer);
    int64_t longest_ns = (int64_t)open_chunks * EPOCH_NS_PER_CHUNK;
    if (policy->ring_ns)
        longest_ns = SEA_MIN(longest_ns, policy->ring_ns / EPOCHS_PER_RING);
    return policy->epoch && (ts - policy->epoch_ts >= longest_ns || sea_writer_needs_commit(writer));
}

static void commit(struct sea_writer *writer, int64_t ts)
{
    struct policy *policy = policy_of(writer);
    if (policy->watcher.trigger_count)
        for (struct sea_track *track = sea_map_first(&writer->tracks); track; track = sea_map_next(track))
            sea_watch_for_hangs(&policy->watcher, track, ts);
    if (policy->watcher.paths)
        sea_paths_commit(policy->watcher.paths);
    for (struct account *account = sea_map_first(&policy->accounts), *next; account; account = next) {
        next = sea_map_next(account);
        write_account(writer, account);
        if (!account->has_ended)
            continue;
        add_entry(writer, SEA_EVICTION_PROCESS_END, account->upid, 0);
        sea_paths_forget(policy->watcher.paths, account->root);
        sea_map_remove(&policy->accounts, account);
    }
    if (policy->epoch && !writer->tail.chunks)
        end_epoch(writer, ts);
    if (policy->epoch)
        sea_write_queue_call(writer->write_queue, sea_eviction_count, &(_Atomic uint64_t *){ &policy->ring_events },
                             sizeof(void *));
}

static void close_policy(struct sea_writer *writer)
{
    struct policy *policy = policy_of(writer);
    if (policy->epoch) {
        sea_write_queue_call(writer->write_queue, sea_eviction_finish, NULL, 0);
        sea_write_queue_commit(writer->write_queue);
    }
    for (struct account *account = sea_map_first(&policy->accounts); account; account = sea_map_next(account))
        sea_paths_forget(policy->watcher.paths, account->root);
    sea_map_clear(&policy->accounts);
    free(policy->watcher.paths);
    sea_watcher_release(&policy->watcher);
    sea_free_label_classes(policy->folding.is_task);
    free(policy->folding.draft);
    arrfree(policy->upids);
}

static const struct sea_policy_hooks hooks = {
    .add_label = add_label,
    .settle_symbol = settle_symbol,
    .add_track = add_track,
    .open_track = open_track,
    .read_chunk = read_chunk,
    .close_track = close_track,
    .end_span = end_span,
    .add_flow = add_flow,
    .end_crossing = end_crossing,
    .set_ledger = set_ledger,
    .end_process = end_process,
    .forget_stacks = forget_stacks,
    .must_close_chunks = must_close_chunks,
    .commit = commit,
    .close = close_policy,
};

/* Returns whether the setting is in force. */
static bool note_setting(struct sea_writer *writer, const char *key, int64_t value)
{
    if (value)
        sea_writer_set_meta(writer, key, sea_int(value));
    return value;
}

void sea_writer_set_policy(struct sea_writer *writer, const struct sea_storage_policy *wanted, int64_t ts)
{
    bool is_ring = note_setting(writer, "ring_bytes", (int64_t)wanted->ring_bytes);
    is_ring |= note_setting(writer, "ring_ns", wanted->ring_ns);
    bool folds = note_setting(writer, "min_duration_ns", wanted->min_duration_ns);
    folds |= note_setting(writer, "max_depth", wanted->max_depth);
    writer->discards_events = note_setting(writer, "aggregate", wanted->aggregates);
    if (!is_ring && !folds && !wanted->aggregates)
        return;
    struct policy *policy = SEA_NEW(struct policy);
    *policy = (struct policy){
        .hooks = hooks,
        .folding = { wanted->min_duration_ns, wanted->max_depth },
        .watcher = { wanted->triggers, wanted->trigger_count, wanted->on_hit, wanted->context,
                     wanted->aggregates ? sea_paths_new(writer) : NULL },
        .epoch_ts = ts,
        .ring_bytes = wanted->ring_bytes,
        .ring_ns = wanted->ring_ns,
        .epoch = is_ring,
    };
    writer->policy = &policy->hooks;
    if (!is_ring)
        return;
    sea_writer_reuse_ids(writer);
    writer->most_stack_bytes = wanted->ring_bytes / STACK_SETS_PER_RING;
    writer->recent.generation_bytes =
        wanted->ring_bytes ? wanted->ring_bytes / GENERATIONS_PER_RING + 1 : GENERATION_BYTES;
    writer->last_chunk = SEA_RING_FIRST_CHUNK - 1;
    sea_writer_set_meta(writer, "recording_start_ts", sea_int(ts));
    sea_write_queue_call(writer->write_queue, sea_eviction_create, NULL, 0);
}

bool sea_writer_is_ring(const struct sea_writer *writer)
{
    return writer->policy && policy_of(writer)->epoch;
}

bool sea_writer_needs_commit(const struct sea_writer *writer)
{
    const struct policy *policy = policy_of(writer);
    return policy && policy->ring_bytes &&
           writer->chunk_bytes - policy->bytes_before_epoch + writer->tail.bytes >=
               policy->ring_bytes / EPOCHS_PER_RING;
}

bool sea_writer_has_evicted(const struct sea_writer *writer, int64_t ts)
{
    return writer->policy && ts < policy_of(writer)->evicted_until;
}

void sea_writer_hold_ring(struct sea_writer *writer, bool is_held)
{
    if (writer->policy)
        policy_of(writer)->is_ring_held = is_held;
}

uint64_t sea_writer_chunk_bytes(const struct sea_writer *writer)
{
    return writer->chunk_bytes;
}

uint64_t sea_writer_kept_events(const struct sea_writer *writer, uint64_t stored)
{
    const struct policy *policy = policy_of(writer);
    return !policy ? stored : policy->epoch ? policy->ring_events : stored - SEA_MIN(stored, policy->folded);
}
