#include "client/collector/itt/clock.h"

#define NS_PER_SECOND 1000000000U
#define MARGIN_NS (10ULL * NS_PER_SECOND)
#define MAX_SECONDS (100ULL * 365 * 24 * 3600)

struct anchor {
    struct itt_clock_info info;
    uint64_t monotonic_ns; /* when the clock read info.base */
};

struct clock {
    struct itt_clock_domain handle;
    struct anchor anchors[2]; /* a reset fills the one that no reader is using */
    _Atomic uint32_t resets;
    uint32_t module; /* where the callback was */
    struct clock *next;
};

static struct clock *_Atomic clocks;

static void anchor(struct clock *clock)
{
    struct anchor fresh = { 0 };
    uint64_t before = sea_os_monotonic_ns();
    clock->handle.callback(&fresh.info, clock->handle.data);
    fresh.monotonic_ns = before + (sea_os_monotonic_ns() - before) / 2;
    clock->handle.info = fresh.info;
    clock->anchors[(clock->resets + 1) % 2] = fresh;
    clock->resets++;
}

struct itt_clock_domain *sea_clock_domain_create(itt_clock_callback *callback, void *data)
{
    if (!callback)
        sea_tally(SEA_TALLY_NULL_HANDLE);
    struct sea_critical_section section;
    sea_lock(&section);
    struct clock *clock = sea_allocate(sizeof(*clock));
    sea_unlock(&section);
    if (!clock || !callback) /* with no anchor it has frequency 0, and its times are counted as bad */
        return clock ? &clock->handle : NULL;
    clock->handle.callback = callback;
    clock->handle.data = data;
    clock->module = sea_code_module_at((uintptr_t)callback);
    anchor(clock);
    clock->next = clocks;
    while (!atomic_compare_exchange_weak(&clocks, &clock->next, clock))
        continue;
    return &clock->handle;
}

void sea_clock_domain_reset(void)
{
    for (struct clock *clock = clocks; clock; clock = clock->next)
        if (sea_code_module_at((uintptr_t)clock->handle.callback) == clock->module) /* else it was unloaded */
            anchor(clock);
}

static bool convert(const struct anchor *from, uint64_t timestamp, uint64_t *monotonic_ns)
{
    uint64_t frequency = from->info.frequency;
    bool earlier = timestamp < from->info.base;
    uint64_t ticks = earlier ? from->info.base - timestamp : timestamp - from->info.base;
    if (!frequency || ticks / frequency > MAX_SECONDS)
        return false;
    uint64_t rest = ticks % frequency;
    uint64_t ns = ticks / frequency * NS_PER_SECOND +
                  (rest <= UINT64_MAX / NS_PER_SECOND ? rest * NS_PER_SECOND / frequency
                                                      : (uint64_t)((double)rest / (double)frequency * NS_PER_SECOND));
    *monotonic_ns = earlier ? from->monotonic_ns - ns : from->monotonic_ns + ns;
    return !earlier || ns <= from->monotonic_ns;
}

/* With no clock domain a time should be __itt_get_timestamp()'s, but some programs pass the processor's counter. */
static bool is_own_time(uint64_t timestamp)
{
    uint64_t now = sea_os_monotonic_ns(), cycles = sea_cycles();
    uint64_t ns_away = now > timestamp ? now - timestamp : timestamp - now;
    bool is_near_counter = timestamp <= cycles && cycles - timestamp < NS_PER_SECOND && ns_away > MARGIN_NS;
    return timestamp < now + MARGIN_NS && !is_near_counter;
}

bool sea_resolve_time(struct sea_thread *thread, struct sea_when when, uint64_t *monotonic_ns)
{
    if (when.timestamp == UINT64_MAX) /* __itt_timestamp_none */
        return false;
    const struct clock *clock = (const struct clock *)when.clock;
    *monotonic_ns = when.timestamp;
    if (clock ? convert(&clock->anchors[clock->resets % 2], when.timestamp, monotonic_ns) : is_own_time(when.timestamp))
        return true;
    sea_thread_tally(thread, SEA_TALLY_BAD_CLOCK);
    return false;
}
