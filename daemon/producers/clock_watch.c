#include "daemon/producers/clock_watch.h"

#include "base/units.h"
#include "daemon/os/os.h"
#include "storage/format/reasons.h"

#include <inttypes.h>

enum { ASK_KERNEL_EVERY_MS = 500 }; /* as often as the kernel checks its source */

static void note(const struct sea_producers *producers, struct sea_clock_gap gap, const char *reason)
{
    char *key = sea_asprintf(SEA_SKIPPED_KEY "%" PRId64, gap.ts);
    for (const struct sea_session *session = producers->sessions->list; session; session = session->next) {
        if (session->state != SEA_SESSION_RECORDING || gap.ts < session->sink.start_ts)
            continue;
        sea_writer_add_loss(session->sink.writer, &(struct sea_owner){ 0 }, gap.ts, gap.end_ts, 0, reason);
        if (gap.skipped_ns)
            sea_writer_set_meta(session->sink.writer, key, sea_int(gap.skipped_ns));
    }
    free(key);
}

void sea_producers_watch_clock(struct sea_producers *producers, bool asks_kernel_now)
{
    struct sea_clock *clock = &producers->clock;
    struct sea_clock_gap gap;
    if (sea_clock_take_gap(clock, &gap))
        note(producers, gap, SEA_LOSS_CLOCK_GAP);

    gap = (struct sea_clock_gap){ clock->kind_chosen_at, clock->checked_at };
    if (!asks_kernel_now && gap.end_ts - gap.ts < ASK_KERNEL_EVERY_MS * SEA_NS_PER_MS)
        return;
    clock->kind_chosen_at = gap.end_ts;
    enum sea_clock_kind best = sea_os_best_clock();
    if (best == clock->kind)
        return;
    clock->kind = best;
    note(producers, gap, SEA_LOSS_CLOCK_CHANGE);
    for (struct sea_producer *producer = producers->list; producer; producer = producer->next)
        sea_producer_apply(producer);
}
