#include "daemon/session/triggers.h"

#include "base/memory.h"
#include "base/os.h"
#include "base/units.h"
#include "daemon/os/exit_status.h"
#include "options/session.h"

enum {
    DEFAULT_BEFORE_S = 5,
    DEFAULT_AFTER_S = 1,
    DEFAULT_INTERVAL_S = 60,
    DEFAULT_KEEP = 20,
    BACKLOG_PATIENCE_S = 2,
};

/* A snapshot that a trigger has saved. Its start tells it from a later session of the same name. */
struct saved {
    char *name;
    int64_t start_wall_ns;
};

struct sea_triggers {
    const Sea__Ctl__Start *options;
    struct sea_snapshots *snapshots;
    uint64_t ring_bytes;
    struct sea_trigger *conditions;
    int64_t before_ns, after_ns, interval_ns, quiet_until;
    uint64_t hits, accounted_hits;

    /* A snapshot that waits for the time after its hit. Meanwhile the ring evicts nothing. */
    char *reason;
    struct sea_hit hit;
    uint64_t bytes_at_hit;

    unsigned saving;
    struct saved *saved; /* oldest first */
};

static void fire(struct sea_triggers *triggers, struct sea_hit hit, const char *detail)
{
    triggers->hits++;
    if (triggers->reason || hit.end_ts < triggers->quiet_until)
        return;
    hit.end_ts = SEA_MIN(hit.end_ts, sea_now_ns()); /* a program may give its events any time */
    triggers->quiet_until = hit.end_ts + triggers->interval_ns;
    triggers->hit = hit;
    triggers->reason = sea_asprintf("trigger %s%s", triggers->options->triggers[hit.trigger], detail);
    triggers->bytes_at_hit = sea_writer_chunk_bytes(triggers->snapshots->writer);
    sea_writer_hold_ring(triggers->snapshots->writer, true);
}

static void on_hit(void *context, const struct sea_hit *hit)
{
    fire(context, *hit, "");
}

static int64_t or_default(uint64_t ns, int64_t default_s)
{
    return ns ? sea_limited_ns(ns) : default_s * SEA_NS_PER_SECOND;
}

int sea_triggers_new(const Sea__Ctl__Start *options, struct sea_snapshots *snapshots, struct sea_storage_policy *policy,
                     struct sea_triggers **out, struct sea_error *error)
{
    if (!options->n_triggers)
        return 0;
    struct sea_triggers *triggers = *out = SEA_NEW(struct sea_triggers);
    *triggers = (struct sea_triggers){
        .options = options,
        .snapshots = snapshots,
        .conditions = sea_zalloc(options->n_triggers * sizeof(*triggers->conditions)),
        .before_ns = or_default(options->before_ns, DEFAULT_BEFORE_S),
        .after_ns = or_default(options->after_ns, DEFAULT_AFTER_S),
        .interval_ns = or_default(options->trigger_interval_ns, DEFAULT_INTERVAL_S),
        .quiet_until = INT64_MIN,
    };
    for (size_t i = 0; i < options->n_triggers; i++)
        if (sea_trigger_parse(options->triggers[i], &triggers->conditions[i], error) < 0)
            return -1;
    policy->triggers = triggers->conditions;
    policy->trigger_count = options->n_triggers;
    policy->on_hit = on_hit;
    policy->context = triggers;
    if (!policy->ring_bytes && !policy->ring_ns)
        policy->ring_bytes = SEA_DEFAULT_RING_BYTES;
    triggers->ring_bytes = policy->ring_bytes;
    return 0;
}

void sea_triggers_free(struct sea_triggers *triggers)
{
    if (!triggers)
        return;
    SEA_EACH(saved, triggers->saved)
        free(saved->name);
    arrfree(triggers->saved);
    free(triggers->conditions);
    free(triggers->reason);
    free(triggers);
}

void sea_triggers_note_departure(struct sea_triggers *triggers, const struct sea_peer *peer, bool seems_done)
{
    if (!triggers)
        return;
    size_t crash = 0, count = triggers->options->n_triggers;
    while (crash < count && triggers->conditions[crash].types)
        crash++;
    if (crash == count)
        return;
    const char *cause = "it ended without calling exit()";
    enum sea_exit_status exit_status = sea_peer_exit_status(peer, &cause);
    if (exit_status != SEA_EXIT_CRASHED && (exit_status != SEA_EXIT_UNKNOWN || seems_done))
        return;
    char *detail = sea_asprintf(" of process %d: %s", peer->process.pid, cause);
    int64_t now = sea_now_ns();
    fire(triggers, (struct sea_hit){ crash, 0, now, now }, detail);
    free(detail);
}

void sea_triggers_flush(struct sea_triggers *triggers)
{
    if (!triggers || triggers->hits == triggers->accounted_hits)
        return;
    triggers->accounted_hits = triggers->hits;
    sea_writer_set_meta(triggers->snapshots->writer, "trigger_hits", sea_int((int64_t)triggers->hits));
}

static bool is_due(const struct sea_triggers *triggers, int64_t committed_at, bool has_backlog)
{
    uint64_t bytes_since_hit = sea_writer_chunk_bytes(triggers->snapshots->writer) - triggers->bytes_at_hit;
    if (triggers->ring_bytes && bytes_since_hit >= triggers->ring_bytes / 2)
        return true;
    int64_t late_ns = committed_at - (triggers->hit.end_ts + triggers->after_ns);
    return late_ns >= (has_backlog ? BACKLOG_PATIENCE_S * SEA_NS_PER_SECOND : 0);
}

bool sea_triggers_are_due(const struct sea_triggers *triggers, int64_t ts)
{
    return triggers && triggers->reason && is_due(triggers, ts, false);
}

static void describe_hit(void *context, struct sea_snapshot *snapshot)
{
    const struct sea_triggers *triggers = context;
    const struct sea_hit *hit = &triggers->hit;
    sea_snapshot_set_meta(snapshot, "trigger", sea_text(triggers->options->triggers[hit->trigger]));
    sea_snapshot_set_meta(snapshot, "trigger_ts", sea_int(hit->ts));
    sea_snapshot_set_meta(snapshot, "trigger_dur", sea_int(SEA_MAX(hit->end_ts - hit->ts, 0)));
    sea_snapshot_set_meta(snapshot, "trigger_event_id", sea_int_or_null(hit->event_id));
    sea_snapshot_set_meta(snapshot, "trigger_hits", sea_int((int64_t)triggers->hits));
}

static void on_saved(void *context, const Sea__Ctl__Session *snapshot, const struct sea_error *error)
{
    struct sea_triggers *triggers = context;
    struct sea_catalog *catalog = triggers->snapshots->original->catalog;
    (void)error; /* it is logged already */
    triggers->saving--;
    if (snapshot)
        arrput(triggers->saved, ((struct saved){ sea_strdup(snapshot->name), snapshot->start_wall_ns }));
    if (arrlenu(triggers->saved) <= (triggers->options->trigger_keep ? triggers->options->trigger_keep : DEFAULT_KEEP))
        return;
    struct saved oldest = triggers->saved[0];
    arrdel(triggers->saved, 0);
    const Sea__Ctl__Session *found = sea_catalog_find(catalog, oldest.name);
    if (found && found->start_wall_ns == oldest.start_wall_ns)
        sea_catalog_expire(catalog, oldest.name, "--trigger-keep");
    free(oldest.name);
}

void sea_triggers_committed(struct sea_triggers *triggers, int64_t ts, bool has_backlog, bool is_last)
{
    if (!triggers || !triggers->reason || (!is_last && (triggers->saving || !is_due(triggers, ts, has_backlog))))
        return;
    struct sea_snapshot_request request = { .reason = triggers->reason,
                                            .from_ts = triggers->hit.ts - triggers->before_ns,
                                            .add_meta = describe_hit,
                                            .completion = { on_saved, triggers } };
    struct sea_error error;
    if (sea_snapshots_save(triggers->snapshots, &request, &error) < 0)
        sea_log("%s is not saved: %s", triggers->reason, error.text);
    else
        triggers->saving++;
    free(triggers->reason);
    triggers->reason = NULL;
    sea_writer_hold_ring(triggers->snapshots->writer, false);
}

unsigned sea_triggers_saving(const struct sea_triggers *triggers)
{
    return triggers ? triggers->saving : 0;
}
