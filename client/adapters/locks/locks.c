/* libseatrace-locks.so: preloaded, it reports each wait for a pthread lock, and each release that may end one. */
#include "client/adapters/common/adapter.h"

#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/single_threaded.h>

enum { SLOT_BITS = 12, COUNT_BITS = 16 };

/* Each has the address of an object that threads wait for, and their number. With several objects the address is 0. */
static _Atomic uint64_t waiters[1 << SLOT_BITS];
static SEA_THREAD_LOCAL bool is_inside; /* the collector's unwinder takes locks too */

static _Atomic uint64_t *slot_of(const void *object)
{
    return &waiters[(uint64_t)(uintptr_t)object * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SLOT_BITS)];
}

static uint64_t tag_of(const void *object)
{
    return (uint64_t)(uintptr_t)object << COUNT_BITS;
}

static void forget_waiters(void)
{
    for (size_t i = 0; i < sizeof(waiters) / sizeof(*waiters); i++)
        if (waiters[i])
            waiters[i] = 0;
}

__attribute__((constructor)) static void start(void)
{
    pthread_atfork(NULL, NULL, forget_waiters);
}

struct use {
    const void *object, *caller;
    const char *name;
};
#define USE(object, name) ((struct use){ (const void *)(object), __builtin_return_address(0), name })

__attribute__((noinline)) static void report(sea_lock_event event, struct use use)
{
    if (is_inside)
        return;
    is_inside = true;
    if (sea_is_recording())
        sea_lock_step(event, use.object,
                      sea_handle_of_code("locks", use.name, SEA_REGION_WAIT, (const char *)use.caller - 1));
    is_inside = false;
}

/* The thread is counted first, so that any release after the start of its wait is reported. */
static void begin_wait(struct use use)
{
    _Atomic uint64_t *slot = slot_of(use.object);
    uint64_t seen = *slot, count;
    do
        count = seen % (1 << COUNT_BITS);
    while (!atomic_compare_exchange_weak(
        slot, &seen, (!count || seen - count == tag_of(use.object) ? tag_of(use.object) : 0) + count + 1));
    report(SEA_LOCK_WAITING, use);
}

static void end_wait(struct use use, bool has_acquired)
{
    _Atomic uint64_t *slot = slot_of(use.object);
    uint64_t seen = *slot;
    while (seen && !atomic_compare_exchange_weak(slot, &seen, seen % (1 << COUNT_BITS) > 1 ? seen - 1 : 0))
        continue;
    report(has_acquired ? SEA_LOCK_ACQUIRED : SEA_LOCK_CANCELLED, use);
}

static void cancel_wait(void *use)
{
    end_wait(*(struct use *)use, false);
}

static inline void note_release(struct use use)
{
    uint64_t seen = atomic_load_explicit(slot_of(use.object), memory_order_relaxed);
    if (SEA_UNLIKELY(seen) && (seen >> COUNT_BITS == 0 || (seen ^ tag_of(use.object)) >> COUNT_BITS == 0))
        report(SEA_LOCK_RELEASING, use);
}

/* On some processors, glibc also has condition variables of an older layout under the same names. */
__attribute__((noinline)) static void *find_next(const char *name)
{
    void *next = dlsym(RTLD_NEXT, name);
    if (strncmp(name, "pthread_cond_", 13) != 0 || next != dlvsym(RTLD_NEXT, name, "GLIBC_2.2.5"))
        return next;
    return dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2");
}

/* Other libraries take locks before our constructor runs. */
#define NEXT(function) \
    __extension__({ \
        static __typeof__(function) *_Atomic kept; \
        __typeof__(function) *found = atomic_load_explicit(&kept, memory_order_relaxed); \
        if (SEA_UNLIKELY(!found)) \
            kept = found = (__typeof__(function) *)find_next(#function); \
        found; \
    })

/* The rest of a function that has to wait. A cancelled thread leaves by way of cancel_wait(). */
#define WAIT(use, call) \
    int result; \
    begin_wait(use); \
    pthread_cleanup_push(cancel_wait, &(use)); \
    result = (call); \
    pthread_cleanup_pop(0); \
    end_wait(use, result == 0 || result == EOWNERDEAD); \
    return result

#define LIST(...) __VA_ARGS__
#define AFTER(...) __VA_ARGS__ /* LIST cannot expand within itself */

/* The waiting is a function of its own, to keep its cost from the uncontended path. */
#define BLOCKING(function, name, type, parameters, arguments, first_try) \
    __attribute__((noinline)) static int wait_in_##function(struct use use, type object LIST parameters) \
    { \
        WAIT(use, NEXT(function)(object LIST arguments)); \
    } \
    SEA_EXPORT int function(type object LIST parameters) \
    { \
        first_try; \
        return wait_in_##function(USE(object, name), object LIST arguments); \
    }

/* The call itself, and its two kinds of deadline. */
#define FAMILY(plain, timed, clocked, name, type, parameters, arguments, first_try) \
    BLOCKING(plain, name, type, parameters, arguments, first_try) \
    BLOCKING(timed, name, type, (AFTER parameters, const struct timespec *until), (AFTER arguments, until), first_try) \
    BLOCKING(clocked, name, type, (AFTER parameters, clockid_t clock, const struct timespec *until), \
             (AFTER arguments, clock, until), first_try)

#define RELEASING(function, name, type) \
    SEA_EXPORT int function(type object) \
    { \
        note_release(USE(object, name)); \
        return NEXT(function)(object); \
    }

/* A try fails with EDEADLK where only the real call knows what to do. */
#define TRY(function) \
    int tried = NEXT(function)(object); \
    if (SEA_LIKELY(tried != EBUSY && tried != EDEADLK)) \
    return tried

/* With one thread glibc locks without an atomic instruction, but does not try so. */
#define TRY_MUTEX \
    if (__libc_single_threaded && object->__data.__kind == PTHREAD_MUTEX_NORMAL && !object->__data.__lock) \
        return NEXT(pthread_mutex_lock)(object); \
    TRY(pthread_mutex_trylock)

static bool try_semaphore(sem_t *semaphore)
{
    int saved = errno;
    pthread_testcancel();
    bool has_taken = NEXT(sem_trywait)(semaphore) == 0;
    errno = saved;
    return has_taken;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
FAMILY(pthread_mutex_lock, pthread_mutex_timedlock, pthread_mutex_clocklock, "mutex", pthread_mutex_t *, (), (),
       TRY_MUTEX)
FAMILY(pthread_rwlock_rdlock, pthread_rwlock_timedrdlock, pthread_rwlock_clockrdlock, "read lock", pthread_rwlock_t *,
       (), (), TRY(pthread_rwlock_tryrdlock))
FAMILY(pthread_rwlock_wrlock, pthread_rwlock_timedwrlock, pthread_rwlock_clockwrlock, "write lock", pthread_rwlock_t *,
       (), (), TRY(pthread_rwlock_trywrlock))
FAMILY(sem_wait, sem_timedwait, sem_clockwait, "semaphore", sem_t *, (), (), if (try_semaphore(object)) return 0)
FAMILY(pthread_cond_wait, pthread_cond_timedwait, pthread_cond_clockwait, "condition variable", pthread_cond_t *,
       (, pthread_mutex_t *mutex), (, mutex), note_release(USE(mutex, "mutex")))

RELEASING(pthread_mutex_unlock, "mutex", pthread_mutex_t *)
RELEASING(pthread_rwlock_unlock, "read-write lock", pthread_rwlock_t *)
RELEASING(sem_post, "semaphore", sem_t *)
RELEASING(pthread_cond_signal, "condition variable", pthread_cond_t *)
RELEASING(pthread_cond_broadcast, "condition variable", pthread_cond_t *)
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
