/* Wrappers of the calls that GCC makes for regions and barriers, as its runtime has no OMPT. A process may have several
 * copies of that runtime, as Python's wheels each bring one, so each call goes to its caller's. */
#include "client/adapters/common/next.h"
#include "client/adapters/openmp/ompt.h"
#include "client/adapters/openmp/sites.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>

/* The number is that of the arguments after the function and its data. */
#define REGIONS(X) \
    X(GOMP_parallel, 2) \
    X(GOMP_parallel_reductions, 2) \
    X(GOMP_parallel_sections, 3) \
    X(GOMP_parallel_loop_runtime, 5) \
    X(GOMP_parallel_loop_nonmonotonic_runtime, 5) \
    X(GOMP_parallel_loop_maybe_nonmonotonic_runtime, 5) \
    X(GOMP_parallel_loop_static, 6) \
    X(GOMP_parallel_loop_dynamic, 6) \
    X(GOMP_parallel_loop_guided, 6) \
    X(GOMP_parallel_loop_nonmonotonic_dynamic, 6) \
    X(GOMP_parallel_loop_nonmonotonic_guided, 6)
/* clang-format off */
#define BARRIERS(X) \
    X(GOMP_barrier) X(GOMP_barrier_cancel) X(GOMP_loop_end) X(GOMP_loop_end_cancel) X(GOMP_sections_end) \
    X(GOMP_sections_end_cancel)
/* clang-format on */
#define TESTS(X) X(omp_test_lock) X(omp_test_nest_lock) X(omp_test_lock_) X(omp_test_nest_lock_)
#define FUNCTIONS(X) REGIONS(X) BARRIERS(X) TESTS(X) X(omp_get_thread_num) X(omp_get_cancellation)

#define AS_INDEX(name, ...) INDEX_##name,
#define AS_NAME(name, ...) #name,
enum { FUNCTIONS(AS_INDEX) FUNCTION_COUNT, CACHED_CALLERS = 64 };
static const char *const names[] = { FUNCTIONS(AS_NAME) };

struct runtime {
    void *functions[FUNCTION_COUNT];
    bool has_ompt; /* LLVM's has GCC's entry points too */
    struct runtime *next;
};

struct member {
    struct sea_omp_member common;
    const struct runtime *runtime;
};

static const struct runtime *linked; /* with the program, and so every caller's */
static SEA_THREAD_LOCAL struct member *current;

static const struct runtime *runtime_with(void *barrier)
{
    static struct runtime *_Atomic known;
    for (struct runtime *runtime = known; runtime; runtime = runtime->next)
        if (runtime->functions[INDEX_GOMP_barrier] == barrier)
            return runtime;
    struct runtime *runtime = barrier ? calloc(1, sizeof(*runtime)) : NULL;
    if (!runtime)
        return NULL;
    for (size_t i = 0; i < FUNCTION_COUNT; i++)
        runtime->functions[i] = sea_find_beside(names[i], barrier);
    runtime->has_ompt = sea_find_beside("__kmpc_fork_call", barrier);
    while (!atomic_compare_exchange_weak(&known, &runtime->next, runtime))
        continue;
    return runtime;
}

__attribute__((constructor)) static void start(void)
{
    linked = runtime_with(dlsym(RTLD_NEXT, "GOMP_barrier"));
    dlerror();
}

static const struct runtime *runtime_of(const void *caller)
{
    static SEA_THREAD_LOCAL struct entry {
        const void *caller;
        const struct runtime *runtime;
    } cache[CACHED_CALLERS];
    if (linked)
        return linked;
    struct entry *entry = &cache[sea_hash_pair(0, (uintptr_t)caller) % CACHED_CALLERS];
    if (entry->caller != caller)
        *entry = (struct entry){ caller, runtime_with(sea_find_next("GOMP_barrier", caller)) };
    return entry->runtime;
}

static void *function_of(const struct runtime *runtime, size_t index)
{
    if (!runtime || !runtime->functions[index])
        sea_fail_to_find(names[index]);
    return runtime->functions[index];
}

static int call(const struct runtime *runtime, size_t index)
{
    return ((int (*)(void))function_of(runtime, index))();
}

struct team {
    void *reductions; /* GOMP_parallel_reductions() reads the first word of a region's data */
    void (*body)(void *);
    void *data;
    struct member first;
};

static void run_member(void *context)
{
    const struct team *team = context;
    struct member member = team->first, *outer = current;
    current = &member;
    sea_omp_begin_work(&member.common, (unsigned)call(member.runtime, INDEX_omp_get_thread_num));
    team->body(team->data);
    sea_end(member.common.region.work);
    /* The runtime's own last barrier is out of sight, so the team meets here first. A cancelled team could not. */
    if (!call(member.runtime, INDEX_omp_get_cancellation)) {
        sea_omp_begin_barrier(&member.common, member.common.region.join);
        call(member.runtime, INDEX_GOMP_barrier);
        sea_end(member.common.region.join);
    }
    current = outer;
}

typedef unsigned region_function(void (*body)(void *), void *data, long, long, long, long, long, long);

static unsigned run_region(const struct runtime *runtime, size_t index, void (*body)(void *), void *data,
                           const long rest[static 6])
{
    struct team team = { index == INDEX_GOMP_parallel_reductions ? *(void **)data : NULL,
                         body,
                         data,
                         { { sea_omp_begin_region((const void *)body) }, runtime } };
    region_function *next = function_of(runtime, index);
    unsigned result = next(run_member, &team, rest[0], rest[1], rest[2], rest[3], rest[4], rest[5]);
    sea_end(team.first.common.region.parallel);
    return result;
}

#define WORDS_2(type) type a, type b
#define WORDS_3(type) WORDS_2(type), type c
#define WORDS_5(type) WORDS_3(type), type d, type e
#define WORDS_6(type) WORDS_5(type), type f
#define AS_REGION(name, count) \
    SEA_EXPORT unsigned name(void (*body)(void *), void *data, WORDS_##count(long)); \
    unsigned name(void (*body)(void *), void *data, WORDS_##count(long)) \
    { \
        const struct runtime *runtime = runtime_of((const void *)body); \
        if (runtime && !runtime->has_ompt) \
            return run_region(runtime, INDEX_##name, body, data, (const long[6]){ WORDS_##count() }); \
        sea_omp_note_gcc(); \
        return ((__typeof__(&name))function_of(runtime, INDEX_##name))(body, data, WORDS_##count()); \
    }
REGIONS(AS_REGION)

/* A barrier is often a tail call, whose return address is then in run_member(). */
static const struct runtime *runtime_for(const void *caller)
{
    return current ? current->runtime : runtime_of(caller);
}

static int wait_at_barrier(size_t index, const char *caller)
{
    if (!current)
        return call(runtime_of(caller), index);
    sea_handle site = sea_omp_site(SEA_OMP_BARRIER, caller - 1);
    sea_omp_begin_barrier(&current->common, site);
    int result = call(current->runtime, index);
    sea_end(site);
    return result;
}

#define AS_BARRIER(name) \
    SEA_EXPORT int name(void); \
    int name(void) \
    { \
        return wait_at_barrier(INDEX_##name, __builtin_return_address(0)); \
    }
BARRIERS(AS_BARRIER)

#define AS_TEST(name) \
    SEA_EXPORT int name(void *lock); \
    int name(void *lock) \
    { \
        sea_omp_is_testing_lock = true; \
        int result = ((int (*)(void *))function_of(runtime_for(__builtin_return_address(0)), INDEX_##name))(lock); \
        sea_omp_is_testing_lock = false; \
        return result; \
    }
TESTS(AS_TEST)
