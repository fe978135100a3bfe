/* The count of every event: stored, lost, or set aside and why. */
#include "daemon/producers/ingest/private.h"

#define AS_NAME(id, name) name,

void sea_tap_diagnose(struct sea_tap *tap, const char *what, uint64_t count)
{
    *(uint64_t *)sea_map_find_or_add(&tap->diagnostics, what, strlen(what) + 1, sizeof(count)) += count;
}

void sea_tap_ignore(struct sea_tap *tap, const char *what)
{
    tap->ledger.stored--;
    tap->ledger.filtered++;
    sea_tap_diagnose(tap, what, 1);
}

void sea_tap_refuse(struct sea_tap *tap, const char *what)
{
    tap->ledger.stored--;
    tap->refused++;
    sea_tap_diagnose(tap, what, 1);
}

/* The process keeps these counts itself. No honest one comes near this, and sums of such cannot overflow. */
static bool is_credible(uint64_t count)
{
    return count < UINT64_C(1) << 44;
}

void sea_tap_lose(struct sea_tap *tap, const struct sea_owner *owner, int64_t ts, int64_t end_ts, uint64_t events,
                  const char *reason)
{
    if (is_credible(events) && is_credible(tap->ledger.dropped + events))
        tap->ledger.dropped += events;
    else
        events = SEA_UNKNOWN_COUNT;
    tap->blind_until = SEA_MAX(tap->blind_until, end_ts);
    sea_writer_add_loss(tap->writer, owner, ts, end_ts, events, reason);
}

static void read_tallies(const struct sea_region *region, uint64_t totals[SEA_TALLY_COUNT])
{
    for (size_t i = 0; i < SEA_TALLY_COUNT; i++)
        totals[i] = atomic_load_explicit(&region->control->tallies[i], memory_order_relaxed);
    for (uint32_t slot = 0, count = sea_slots_in_use(region); slot < count; slot++)
        for (size_t i = 0; i < SEA_TALLY_COUNT; i++)
            totals[i] += atomic_load_explicit(&sea_region_slot(region, slot)->tallies[i], memory_order_relaxed);
}

void sea_ledger_start(struct sea_tap *tap)
{
    read_tallies(&tap->source->region, tap->tallies);
}

static void take_tallies(struct sea_tap *tap, int64_t ts)
{
    static const char *const names[] = { SEA_TALLIES(AS_NAME) };
    uint64_t totals[SEA_TALLY_COUNT];
    read_tallies(&tap->source->region, totals);
    for (size_t i = 0; i < SEA_TALLY_COUNT; i++) {
        uint64_t count = totals[i] - tap->tallies[i];
        tap->tallies[i] = totals[i];
        if (count && i <= SEA_TALLY_NO_RING)
            sea_tap_lose(tap, &tap->owner, tap->accounted_ts, ts, count, names[i]);
        else if (count && is_credible(count))
            sea_tap_diagnose(tap, names[i], count);
    }
}

void sea_ledger_write(struct sea_tap *tap, int64_t ts)
{
    take_tallies(tap, ts);
    if (tap->refused)
        sea_tap_lose(tap, &tap->owner, tap->accounted_ts, ts, tap->refused, "limit");
    tap->refused = 0;
    for (const uint64_t *count = sea_map_first(&tap->diagnostics); count; count = sea_map_next(count))
        sea_writer_add_diagnostic(tap->writer, tap->owner.upid, sea_map_key(count), *count);
    sea_map_clear(&tap->diagnostics);

    if (tap->accounted_ts == tap->start_ts || memcmp(&tap->ledger, &tap->accounted, sizeof(tap->ledger)) != 0)
        sea_writer_set_ledger(tap->writer, tap->owner.upid, &tap->ledger);
    tap->sink->stored += tap->ledger.stored - tap->accounted.stored;
    tap->sink->dropped += tap->ledger.dropped - tap->accounted.dropped;
    tap->accounted = tap->ledger;
    tap->accounted_ts = ts;
}
