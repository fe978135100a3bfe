#include "daemon/producers/ingest/context/ledger.h"

struct sea_ledger_state {
    struct sea_ledger written;
    uint64_t refused, tallies[SEA_TALLY_COUNT];
    struct sea_map diagnostics;
};

#define AS_NAME(id, name) name,
#define TOO_MANY_NAMES "too_many_names"

void sea_ingest_diagnose(struct sea_ingest_ctx *ctx, const char *what, uint64_t count)
{
    *(uint64_t *)sea_map_find_or_add(&ctx->accounts->diagnostics, what, strlen(what) + 1, sizeof(count)) += count;
}

void sea_ingest_ignore(struct sea_ingest_ctx *ctx, const char *what)
{
    ctx->ledger.stored--;
    ctx->ledger.filtered++;
    sea_ingest_diagnose(ctx, what, 1);
}

void sea_ingest_refuse(struct sea_ingest_ctx *ctx, const char *what)
{
    ctx->ledger.stored--;
    ctx->accounts->refused++;
    sea_ingest_diagnose(ctx, what, 1);
}

/* The process keeps these counts itself. No honest count nears the bound, below which no sum overflows. */
static bool is_credible(uint64_t count)
{
    return count < UINT64_C(1) << 44;
}

void sea_ingest_lose(struct sea_ingest_ctx *ctx, const struct sea_owner *owner, int64_t ts, int64_t end_ts,
                     uint64_t events, const char *reason)
{
    if (is_credible(events) && is_credible(ctx->ledger.dropped + events))
        ctx->ledger.dropped += events;
    else
        events = SEA_UNKNOWN_COUNT;
    ctx->blind_until = SEA_MAX(ctx->blind_until, end_ts);
    sea_writer_add_loss(ctx->writer, owner, ts, end_ts, events, reason);
}

static void read_tallies(const struct sea_region *region, uint64_t totals[SEA_TALLY_COUNT])
{
    for (size_t i = 0; i < SEA_TALLY_COUNT; i++)
        totals[i] = atomic_load_explicit(&region->control->tallies[i], memory_order_relaxed);
    for (uint32_t slot = 0, count = sea_slots_in_use(region); slot < count; slot++)
        for (size_t i = 0; i < SEA_TALLY_COUNT; i++)
            totals[i] += atomic_load_explicit(&sea_region_slot(region, slot)->tallies[i], memory_order_relaxed);
}

void sea_ledger_open(struct sea_ingest_ctx *ctx)
{
    ctx->accounts = SEA_NEW(struct sea_ledger_state);
    if (ctx->generation)
        read_tallies(&ctx->producer->region, ctx->accounts->tallies);
}

static void take_tallies(struct sea_ingest_ctx *ctx, int64_t ts)
{
    static const char *const names[] = { SEA_TALLIES(AS_NAME) };
    uint64_t totals[SEA_TALLY_COUNT];
    read_tallies(&ctx->producer->region, totals);
    for (size_t i = 0; i < SEA_TALLY_COUNT; i++) {
        uint64_t count = totals[i] - ctx->accounts->tallies[i];
        ctx->accounts->tallies[i] = totals[i];
        if (count && i == SEA_TALLY_UNRECORDED_CHILD)
            sea_writer_add_loss(ctx->writer, &ctx->owner, ctx->accounted_ts, ts, SEA_UNKNOWN_COUNT, "no_connection");
        if (count && i <= SEA_TALLY_NO_RING)
            sea_ingest_lose(ctx, &ctx->owner, ctx->accounted_ts, ts, count, names[i]);
        else if (count && is_credible(count))
            sea_ingest_diagnose(ctx, names[i], count);
    }
}

void sea_ledger_write(struct sea_ingest_ctx *ctx, int64_t ts)
{
    take_tallies(ctx, ts);
    if (ctx->accounts->refused)
        sea_ingest_lose(ctx, &ctx->owner, ctx->accounted_ts, ts, ctx->accounts->refused, "limit");
    ctx->accounts->refused = 0;
    /* The events are stored, but their names are lost. */
    if (sea_map_find(&ctx->accounts->diagnostics, TOO_MANY_NAMES, sizeof(TOO_MANY_NAMES)))
        sea_writer_add_loss(ctx->writer, &ctx->owner, ctx->accounted_ts, ts, SEA_UNKNOWN_COUNT, TOO_MANY_NAMES);
    for (const uint64_t *count = sea_map_first(&ctx->accounts->diagnostics); count; count = sea_map_next(count))
        sea_writer_add_diagnostic(ctx->writer, ctx->owner.upid, sea_map_key(count), *count);
    sea_map_clear(&ctx->accounts->diagnostics);

    if (ctx->accounted_ts == ctx->start_ts || memcmp(&ctx->ledger, &ctx->accounts->written, sizeof(ctx->ledger)) != 0)
        sea_writer_set_ledger(ctx->writer, ctx->owner.upid, &ctx->ledger);
    ctx->sink->stored += ctx->ledger.stored - ctx->accounts->written.stored;
    ctx->sink->dropped += ctx->ledger.dropped - ctx->accounts->written.dropped;
    ctx->accounts->written = ctx->ledger;
    ctx->accounted_ts = ts;
}

void sea_ledger_close(struct sea_ingest_ctx *ctx)
{
    sea_ledger_write(ctx, ctx->end_ts);
    free(ctx->accounts);
}
