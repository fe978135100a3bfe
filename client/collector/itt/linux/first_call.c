/* A fork waits until ITT's table is filled in, which is soon. It does not wait for the daemon's answer after that: the
 * child finishes the static part's work instead. */
#include "client/collector/itt/first_call.h"

#include "client/collector/core/process.h"

/* A library that is loaded for seatrace.h or the JIT API never has a table to fill in. */
enum { PATIENCE_MS = 100, NAP_US = 500 };

static _Atomic uint32_t is_unbound, is_in_call, since_ms;
static _Atomic pthread_t loader;
static struct itt_global *_Atomic latest; /* whose module may have been unloaded since */

static void before_fork(void)
{
    while (is_unbound && !pthread_equal(loader, pthread_self()) && sea_os_coarse_ms() - since_ms < PATIENCE_MS)
        sea_os_wait(&is_unbound, true, NAP_US);
}

static bool is_still_loaded(const struct itt_global *global)
{
    static const unsigned char magic[] = { 0xED, 0xAB, 0xAB, 0xEC, 0x0D, 0xEE, 0xDA, 0x30 };
    return sea_os_is_readable(global) && sea_os_is_readable(&global->library) &&
           memcmp(global->magic, magic, sizeof(magic)) == 0;
}

/* The static part still holds its mutex after our call has returned. A fork stops the loader right there, at its next
 * write to a page that is to be copied. */
static void in_child(void)
{
    struct itt_global *global = latest;
    if (!is_unbound && !(is_in_call && pthread_equal(loader, pthread_self())) && is_still_loaded(global)) {
#ifdef PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP
        memcpy(&global->mutex, &(pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP, sizeof(global->mutex));
#else /* in glibc, these calls would need version 2.34 */
        pthread_mutexattr_t recursive;
        pthread_mutexattr_init(&recursive);
        pthread_mutexattr_settype(&recursive, PTHREAD_MUTEX_RECURSIVE);
        pthread_mutex_init(&global->mutex, &recursive);
#endif
        global->api_initialized |= is_in_call != 0;
    }
    is_unbound = is_in_call = false;
}

void sea_first_call_begin(struct itt_global *global)
{
    loader = pthread_self();
    since_ms = sea_os_coarse_ms();
    is_unbound = is_in_call = true;
    latest = global;
}

SEA_REGISTERS_HOOKS static void watch_forks(void)
{
    sea_first_call_begin(NULL);
    sea_os_on_fork(in_child);
    sea_os_before_fork(before_fork);
}

void sea_first_call_note_bound(void)
{
    is_unbound = false;
    sea_os_wake(&is_unbound);
}

void sea_first_call_end(struct itt_global *global)
{
    global->api_initialized = true;
    is_in_call = false;
}

extern bool sea_openmp_is_traced(const void *address) __attribute__((weak, visibility("default")));

bool sea_is_traced_by_adapter(const struct itt_global *global)
{
    return sea_openmp_is_traced && sea_openmp_is_traced(global);
}
