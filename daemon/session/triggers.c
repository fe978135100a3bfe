#include "daemon/session/triggers.h"

#include "base/memory.h"
#include "base/os.h"
#include "base/units.h"
#include "daemon/catalog/catalog.h"
#include "daemon/os/exit_status.h"
#include "daemon/producers/producer.h"
#include "daemon/session/snapshots.h"

#include <utlist.h>

enum {
    DEFAULT_RING_BYTES = 256 << 20,
    DEFAULT_BEFORE_S = 5,
    DEFAULT_AFTER_S = 1,
    DEFAULT_INTERVAL_S = 60,
    DEFAULT_KEEP = 20,
    BACKLOG_PATIENCE_S = 2,
};

/* The start tells it from a later session of the same name. */
struct saved {
    char *name;
    int64_t start_wall_ns;
};

struct sea_triggers {
    struct sea_session *session;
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
    struct sea_session *session = triggers->session;
    triggers->hits++;
    if (triggers->reason || hit.end_ts < triggers->quiet_until)
        return;
    hit.end_ts = SEA_MIN(hit.end_ts, sea_now_ns()); /* a program may give its events any time */
    triggers->quiet_until = hit.end_ts + triggers->interval_ns;
    triggers->hit = hit;
    triggers->reason = sea_asprintf("trigger %s%s", session->options->triggers[hit.trigger], detail);
    triggers->bytes_at_hit = sea_writer_chunk_bytes(session->sink.writer);
    sea_writer_hold_ring(session->sink.writer, true);
}

static void on_hit(void *context, const struct sea_hit *hit)
{
    fire(context, *hit, "");
}

static int64_t or_default(uint64_t ns, int64_t default_s)
{
    return ns ? sea_limited_ns(ns) : default_s * SEA_NS_PER_SECOND;
}

int sea_triggers_new(struct sea_session *session, struct sea_storage_policy *policy, struct sea_triggers **out,
                     struct sea_error *error)
{
    const Sea__Ctl__Start *options = session->options;
    if (!options->n_triggers)
        return 0;
    if (options->n_triggers > SEA_MAX_TRIGGERS)
        return sea_fail(error, "a session takes up to %d triggers; cover several names with a *", SEA_MAX_TRIGGERS);
    if (session->daemon->is_private)
        return sea_fail(error, "--trigger saves its snapshots in a daemon; use 'seactl start' and 'seactl run'");
    struct sea_triggers *triggers = *out = SEA_NEW(struct sea_triggers);
    *triggers = (struct sea_triggers){
        .session = session,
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
        policy->ring_bytes = DEFAULT_RING_BYTES;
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

void sea_triggers_note_departure(struct sea_triggers *triggers, const struct sea_producer_state *state)
{
    if (!triggers)
        return;
    size_t crash = 0, count = triggers->session->options->n_triggers;
    while (crash < count && triggers->conditions[crash].types)
        crash++;
    if (crash == count)
        return;
    const char *cause = "it ended without calling exit()";
    enum sea_exit_status exit_status = sea_peer_exit_status(&state->peer, &cause);
    if (exit_status != SEA_EXIT_CRASHED && (exit_status != SEA_EXIT_UNKNOWN || state->region.control->has_exited))
        return;
    char *detail = sea_asprintf(" of process %d: %s", state->peer.process.pid, cause);
    int64_t now = sea_now_ns();
    fire(triggers, (struct sea_hit){ crash, 0, now, now }, detail);
    free(detail);
}

void sea_triggers_account(struct sea_triggers *triggers)
{
    if (!triggers || triggers->hits == triggers->accounted_hits)
        return;
    triggers->accounted_hits = triggers->hits;
    sea_writer_set_meta(triggers->session->sink.writer, "trigger_hits", sea_int((int64_t)triggers->hits));
}

static bool has_backlog(const struct sea_session *session)
{
    const struct sea_producer *producer;
    DL_FOREACH(session->daemon->producers, producer)
        if (producer->has_backlog && sea_session_records(session, producer))
            return true;
    return false;
}

static bool is_due(const struct sea_triggers *triggers)
{
    const struct sea_session *session = triggers->session;
    uint64_t ring_bytes = session->policy.ring_bytes;
    if (ring_bytes && sea_writer_chunk_bytes(session->sink.writer) - triggers->bytes_at_hit >= ring_bytes / 2)
        return true;
    int64_t late_ns = session->committed_at - (triggers->hit.end_ts + triggers->after_ns);
    return late_ns >= (has_backlog(session) ? BACKLOG_PATIENCE_S * SEA_NS_PER_SECOND : 0);
}

static void describe_hit(const struct sea_triggers *triggers, struct sea_snapshot *snapshot)
{
    const struct sea_hit *hit = &triggers->hit;
    sea_snapshot_set_meta(snapshot, "trigger", sea_text(triggers->session->options->triggers[hit->trigger]));
    sea_snapshot_set_meta(snapshot, "trigger_ts", sea_int(hit->ts));
    sea_snapshot_set_meta(snapshot, "trigger_dur", sea_int(SEA_MAX(hit->end_ts - hit->ts, 0)));
    sea_snapshot_set_meta(snapshot, "trigger_event_id", sea_int_or_null(hit->event_id));
    sea_snapshot_set_meta(snapshot, "trigger_hits", sea_int((int64_t)triggers->hits));
}

void sea_triggers_committed(struct sea_triggers *triggers, bool is_last)
{
    if (!triggers || !triggers->reason || (!is_last && (triggers->saving || !is_due(triggers))))
        return;
    struct sea_session *session = triggers->session;
    struct sea_error error;
    struct sea_saving *saving = sea_saving_begin(session, NULL, triggers->hit.ts - triggers->before_ns, &error);
    if (saving) {
        triggers->saving++;
        describe_hit(triggers, saving->snapshot);
        sea_saving_run(saving, triggers->reason);
    } else {
        sea_log("%s is not saved: %s", triggers->reason, error.text);
    }
    free(triggers->reason);
    triggers->reason = NULL;
    sea_writer_hold_ring(session->sink.writer, false);
}

void sea_triggers_saved(struct sea_triggers *triggers, const Sea__Ctl__Session *snapshot)
{
    if (!triggers)
        return;
    const struct sea_session *session = triggers->session;
    triggers->saving--;
    if (snapshot)
        arrput(triggers->saved, ((struct saved){ sea_strdup(snapshot->name), snapshot->start_wall_ns }));
    if (arrlenu(triggers->saved) <= (session->options->trigger_keep ? session->options->trigger_keep : DEFAULT_KEEP))
        return;
    struct saved oldest = triggers->saved[0];
    arrdel(triggers->saved, 0);
    const Sea__Ctl__Session *found = sea_catalog_find(session->daemon->catalog, oldest.name);
    if (found && found->start_wall_ns == oldest.start_wall_ns)
        sea_catalog_expire(session->daemon->catalog, oldest.name, "--trigger-keep");
    free(oldest.name);
}
