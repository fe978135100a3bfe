/* The count of every event: stored, lost, or set aside and why. */
#include "daemon/producers/ingest/private.h"

#define AS_NAME(id, name) name,

void sea_ingest_diagnose(struct sea_ingest *ingest, const char *what, uint64_t count)
{
    *(uint64_t *)sea_map_find_or_add(&ingest->diagnostics, what, strlen(what) + 1, sizeof(count)) += count;
}

void sea_ingest_ignore(struct sea_ingest *ingest, const char *what)
{
    ingest->ledger.stored--;
    ingest->ledger.filtered++;
    sea_ingest_diagnose(ingest, what, 1);
}

void sea_ingest_refuse(struct sea_ingest *ingest, const char *what)
{
    ingest->ledger.stored--;
    ingest->refused++;
    sea_ingest_diagnose(ingest, what, 1);
}

/* The process keeps these counts itself. No honest one comes near this, and sums of such cannot overflow. */
static bool is_credible(uint64_t count)
{
    return count < UINT64_C(1) << 44;
}

void sea_ingest_lose(struct sea_ingest *ingest, const struct sea_owner *owner, int64_t ts, int64_t end_ts,
                     uint64_t events, const char *reason)
{
    if (is_credible(events) && is_credible(ingest->ledger.dropped + events))
        ingest->ledger.dropped += events;
    else
        events = SEA_UNKNOWN_COUNT;
    ingest->blind_until = SEA_MAX(ingest->blind_until, end_ts);
    sea_writer_add_loss(ingest->writer, owner, ts, end_ts, events, reason);
}

static void read_tallies(const struct sea_region *region, uint64_t totals[SEA_TALLY_COUNT])
{
    for (size_t i = 0; i < SEA_TALLY_COUNT; i++)
        totals[i] = atomic_load_explicit(&region->control->tallies[i], memory_order_relaxed);
    for (uint32_t slot = 0, count = sea_slots_in_use(region); slot < count; slot++)
        for (size_t i = 0; i < SEA_TALLY_COUNT; i++)
            totals[i] += atomic_load_explicit(&sea_region_slot(region, slot)->tallies[i], memory_order_relaxed);
}

void sea_ledger_start(struct sea_ingest *ingest)
{
    read_tallies(&ingest->producer->region, ingest->tallies);
}

static void take_tallies(struct sea_ingest *ingest, int64_t ts)
{
    static const char *const names[] = { SEA_TALLIES(AS_NAME) };
    uint64_t totals[SEA_TALLY_COUNT];
    read_tallies(&ingest->producer->region, totals);
    for (size_t i = 0; i < SEA_TALLY_COUNT; i++) {
        uint64_t count = totals[i] - ingest->tallies[i];
        ingest->tallies[i] = totals[i];
        if (count && i <= SEA_TALLY_NO_RING)
            sea_ingest_lose(ingest, &ingest->owner, ingest->accounted_ts, ts, count, names[i]);
        else if (count && is_credible(count))
            sea_ingest_diagnose(ingest, names[i], count);
    }
}

void sea_ledger_write(struct sea_ingest *ingest, int64_t ts)
{
    take_tallies(ingest, ts);
    if (ingest->refused)
        sea_ingest_lose(ingest, &ingest->owner, ingest->accounted_ts, ts, ingest->refused, "limit");
    ingest->refused = 0;
    for (const uint64_t *count = sea_map_first(&ingest->diagnostics); count; count = sea_map_next(count))
        sea_writer_add_diagnostic(ingest->writer, ingest->owner.upid, sea_map_key(count), *count);
    sea_map_clear(&ingest->diagnostics);

    if (ingest->accounted_ts == ingest->start_ts ||
        memcmp(&ingest->ledger, &ingest->accounted, sizeof(ingest->ledger)) != 0)
        sea_writer_set_ledger(ingest->writer, ingest->owner.upid, &ingest->ledger);
    ingest->sink->stored += ingest->ledger.stored - ingest->accounted.stored;
    ingest->sink->dropped += ingest->ledger.dropped - ingest->accounted.dropped;
    ingest->accounted = ingest->ledger;
    ingest->accounted_ts = ts;
}
