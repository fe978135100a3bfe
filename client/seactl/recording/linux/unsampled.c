#include "client/seactl/recording/unsampled.h"

#include "base/memory.h"
#include "base/units.h"

#include <sys/resource.h>

enum { LEAST_MISSED_MS = 100, LEAST_MISSED_SHARE = 5 };

int64_t sea_children_cpu_ns(void)
{
    struct rusage used = { 0 };
    getrusage(RUSAGE_CHILDREN, &used);
    return (used.ru_utime.tv_sec + used.ru_stime.tv_sec) * SEA_NS_PER_SECOND +
           (used.ru_utime.tv_usec + used.ru_stime.tv_usec) * 1000;
}

static int64_t sum_weights(struct sea_reader *reader)
{
    int64_t sum = 0;
    struct sea_scan *scan = sea_scan_start(reader, SEA_ALL_TIME, SEA_TYPE_BIT(SEA_SAMPLE));
    for (const struct sea_batch *batch; sea_scan_next(scan, &batch, &(struct sea_error){ 0 }) > 0;)
        SEA_EACH(event, batch->events)
            sum += event->type == SEA_SAMPLE ? event->weight : 0;
    sea_scan_end(scan);
    return sum;
}

void sea_explain_unsampled(struct sea_reader *reader, int64_t cpu_ns)
{
    if (cpu_ns < LEAST_MISSED_MS * SEA_NS_PER_MS || sea_reader_summary(reader)->ledger.evicted)
        return;
    /* With no sample at all, the session's own advice says as much. */
    int64_t sampled_ns = sum_weights(reader);
    int64_t missed_ns = cpu_ns - sampled_ns;
    if (sampled_ns && missed_ns >= LEAST_MISSED_MS * SEA_NS_PER_MS && missed_ns >= cpu_ns / LEAST_MISSED_SHARE)
        sea_log(
            "the samples stand for %s of the command's %s of CPU time; this machine denies perf events, which alone "
            "see static and set-user-ID programs, and the time that a program takes to load",
            sea_duration_text(sampled_ns).text, sea_duration_text(cpu_ns).text);
}
