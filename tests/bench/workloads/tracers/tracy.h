/* The calls of workload.h as what Tracy's C++ macros expand to: ZoneScoped, ZoneValue and TracyPlot. */
#pragma once

#include <tracy/Tracy.hpp>

#include <new>
#include <unistd.h>

/* Tracy knows a name by its address, and asks for the text only to show it. */
static tracy::SourceLocationData locations[MAX_NAMES];
static char counter_names[COUNTERS][2];

/*
 * Each event calls tracy::GetToken(). Tracy's users compile that into their program, where it reads a thread-local
 * variable directly. The packaged shared library would add __tls_get_addr(), so the linker sends the call here.
 */
extern "C" void *__real__ZN5tracy8GetTokenEv(void);
extern "C" __attribute__((noinline)) void *__wrap__ZN5tracy8GetTokenEv(void)
{
    static thread_local void *token;
    return __builtin_expect(token != nullptr, 1) ? token : token = __real__ZN5tracy8GetTokenEv();
}

/* A zone's object holds only that it is active. The compiler knows as much of a user's, and stores nothing. */
union zone {
    bool is_active;
    tracy::ScopedZone scoped;
    zone() : is_active(true)
    {
    }
    ~zone()
    {
    }
};
static_assert(sizeof(tracy::ScopedZone) == sizeof(bool), "a zone has more state than its flag");

static inline bool tracer_prepare(uint32_t names)
{
    enum { TRIES = 2000, PAUSE_US = 5000 };
    for (uint32_t i = 0; i < names; i++)
        locations[i] = { "bench_task", __func__, __FILE__, i, 0 };
    for (int i = 0; i < TRIES && !TracyIsConnected; i++)
        usleep(PAUSE_US);
    return TracyIsConnected;
}

static inline void tracer_begin(uint32_t name)
{
    zone begun;
    new (&begun.scoped) tracy::ScopedZone(&locations[name]);
}

static inline void tracer_begin_with(uint32_t name, uint32_t, uint64_t value)
{
    tracer_begin(name);
    zone{}.scoped.Value(value);
}

static inline void tracer_end(void)
{
    zone{}.scoped.~ScopedZone();
}

static inline void tracer_count(uint32_t counter, uint64_t value)
{
    TracyPlot(counter_names[counter], (int64_t)value);
}
