#include "daemon/session/triggers.h"

#include "base/memory.h"
#include "base/os.h"
#include "base/units.h"
#include "daemon/session/exit_notices.h"
#include "options/session.h"

enum {
    DEFAULT_BEFORE_S = 5,
    DEFAULT_AFTER_S = 1,
    DEFAULT_INTERVAL_S = 60,
    DEFAULT_KEEP = 20,
    BACKLOG_PATIENCE_S = 2,
    NOTICE_PATIENCE_MS = 500,
};

/* Why a snapshot is saved. An end that may have been a crash gets one too, but never at the cost of a likelier one. */
enum certainty { UNKNOWN_END_OF_CHILD, UNKNOWN_END, HIT, CERTAINTIES };

struct departure {
    int32_t pid;
    enum sea_last_sign sign;
    int64_t ts;
};

/* A snapshot that a trigger has saved. Its start tells it from a later session of the same name. */
struct saved {
    char *name;
    int64_t start_wall_ns;
    enum certainty certainty;
};

struct sea_triggers {
    const Sea__Ctl__Start *options;
    struct sea_snapshots *snapshots;
    uint64_t ring_bytes;
    struct sea_trigger *conditions;
    int64_t before_ns, after_ns, interval_ns, quiet_until[CERTAINTIES];
    uint64_t hits, accounted_hits;

    size_t crash; /* which trigger that is, or their count */
    struct sea_exit_notices *notices;
    struct departure *departures; /* that wait for their notices, oldest first */

    /* A snapshot that waits for the time after its hit. Meanwhile the ring evicts nothing. */
    char *reason;
    struct sea_hit hit;
    enum certainty certainty;
    uint64_t bytes_at_hit;

    enum certainty *saving; /* of those that are being saved */
    struct saved *saved;    /* oldest first */
};

/* Takes `reason`. */
static void plan_snapshot(struct sea_triggers *triggers, struct sea_hit hit, enum certainty certainty, char *reason)
{
    hit.end_ts = SEA_MIN(hit.end_ts, sea_now_ns()); /* a program may give its events any time */
    triggers->quiet_until[certainty] = hit.end_ts + triggers->interval_ns;
    triggers->hit = hit;
    triggers->certainty = certainty;
    if (!triggers->reason)
        triggers->bytes_at_hit = sea_writer_chunk_bytes(triggers->snapshots->writer);
    free(triggers->reason);
    triggers->reason = reason;
    sea_writer_hold_ring(triggers->snapshots->writer, true);
}

static bool wants_snapshot(const struct sea_triggers *triggers, int64_t ts, enum certainty certainty)
{
    return (!triggers->reason || certainty > triggers->certainty) && ts >= triggers->quiet_until[certainty];
}

static void fire(struct sea_triggers *triggers, struct sea_hit hit, const char *detail)
{
    triggers->hits++;
    if (wants_snapshot(triggers, hit.end_ts, HIT))
        plan_snapshot(triggers, hit, HIT,
                      sea_asprintf("trigger %s%s", triggers->options->triggers[hit.trigger], detail));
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
        .quiet_until = { INT64_MIN, INT64_MIN, INT64_MIN },
    };
    for (size_t i = 0; i < options->n_triggers; i++)
        if (sea_trigger_parse(options->triggers[i], &triggers->conditions[i], error) < 0)
            return -1;
    while (triggers->crash < options->n_triggers && triggers->conditions[triggers->crash].types)
        triggers->crash++;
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
    arrfree(triggers->saving);
    arrfree(triggers->departures);
    sea_exit_notices_close(triggers->notices);
    free(triggers->conditions);
    free(triggers->reason);
    free(triggers);
}

static bool awaits_crash(const struct sea_triggers *triggers)
{
    return triggers && triggers->crash < triggers->options->n_triggers;
}

void sea_triggers_prepare(struct sea_triggers *triggers)
{
    if (awaits_crash(triggers))
        triggers->notices = sea_exit_notices_open();
}

static void settle(struct sea_triggers *triggers, struct departure departure, enum sea_exit_status status,
                   const char *cause)
{
    struct sea_hit hit = { triggers->crash, 0, departure.ts, departure.ts };
    if (status == SEA_EXIT_CRASHED) {
        char *detail = sea_asprintf(" of process %d: %s", departure.pid, cause);
        fire(triggers, hit, detail);
        free(detail);
    } else if (status == SEA_EXIT_UNKNOWN && departure.sign != SEA_CALLED_EXIT) {
        enum certainty certainty = departure.sign == SEA_IDLE_CHILD ? UNKNOWN_END_OF_CHILD : UNKNOWN_END;
        sea_writer_add_diagnostic(triggers->snapshots->writer, 0, "unknown_end", 1);
        if (wants_snapshot(triggers, hit.end_ts, certainty))
            plan_snapshot(triggers, hit, certainty,
                          sea_asprintf("process %d ended, and the system does not say how", departure.pid));
    }
}

void sea_triggers_note_departure(struct sea_triggers *triggers, const struct sea_peer *peer, enum sea_last_sign sign)
{
    if (!awaits_crash(triggers))
        return;
    const char *cause = NULL;
    enum sea_exit_status status = sea_peer_exit_status(peer, &cause);
    struct departure departure = { peer->process.pid, sign, sea_now_ns() };
    if (status == SEA_EXIT_UNKNOWN && triggers->notices)
        arrput(triggers->departures, departure);
    else
        settle(triggers, departure, status, cause);
}

void sea_triggers_poll(struct sea_triggers *triggers, bool is_last)
{
    if (!triggers || !triggers->notices)
        return;
    int64_t overdue_ts = is_last ? INT64_MAX : sea_now_ns() - NOTICE_PATIENCE_MS * SEA_NS_PER_MS;
    sea_exit_notices_read(triggers->notices);
    size_t kept = 0;
    SEA_EACH(departure, triggers->departures) {
        const char *cause = NULL;
        enum sea_exit_status status = sea_exit_notices_find(triggers->notices, departure->pid, &cause);
        if (status == SEA_EXIT_CRASHED || departure->ts <= overdue_ts)
            settle(triggers, *departure, status, cause);
        else
            triggers->departures[kept++] = *departure;
    }
    arrsetlen(triggers->departures, kept);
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

bool sea_triggers_are_due(const struct sea_triggers *triggers, int64_t ts, bool has_backlog)
{
    return triggers && triggers->reason && is_due(triggers, ts, has_backlog);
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
    enum certainty certainty = triggers->saving[0];
    arrdel(triggers->saving, 0);
    if (snapshot)
        arrput(triggers->saved, ((struct saved){ sea_strdup(snapshot->name), snapshot->start_wall_ns, certainty }));
    if (arrlenu(triggers->saved) <= (triggers->options->trigger_keep ? triggers->options->trigger_keep : DEFAULT_KEEP))
        return;
    size_t least = 0;
    for (size_t i = 1; i < arrlenu(triggers->saved); i++)
        if (triggers->saved[i].certainty < triggers->saved[least].certainty)
            least = i;
    struct saved oldest = triggers->saved[least];
    arrdel(triggers->saved, least);
    const Sea__Ctl__Session *found = sea_catalog_find(catalog, oldest.name);
    if (found && found->start_wall_ns == oldest.start_wall_ns)
        sea_catalog_expire(catalog, oldest.name, "--trigger-keep");
    free(oldest.name);
}

void sea_triggers_committed(struct sea_triggers *triggers, int64_t ts, bool has_backlog, bool is_last)
{
    if (!triggers || !triggers->reason ||
        (!is_last && (arrlen(triggers->saving) || !is_due(triggers, ts, has_backlog))))
        return;
    struct sea_snapshot_request request = { .reason = triggers->reason,
                                            .from_ts = triggers->hit.ts - triggers->before_ns,
                                            .add_meta = triggers->certainty == HIT ? describe_hit : NULL,
                                            .completion = { on_saved, triggers } };
    struct sea_error error;
    if (sea_snapshots_save(triggers->snapshots, &request, &error) < 0)
        sea_log("%s is not saved: %s", triggers->reason, error.text);
    else
        arrput(triggers->saving, triggers->certainty);
    free(triggers->reason);
    triggers->reason = NULL;
    sea_writer_hold_ring(triggers->snapshots->writer, false);
}

unsigned sea_triggers_saving(const struct sea_triggers *triggers)
{
    return triggers ? (unsigned)arrlenu(triggers->saving) : 0;
}
