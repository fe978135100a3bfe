#include "client/adapters/common/calls.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

/* A function is frequent once it has had WINDOW_CALLS within FREQUENT_MS. As many more are then timed. */
enum { WINDOW_CALLS = 1000, FREQUENT_MS = 200, SHORT_NS = 5000, MAX_DEPTH = 1 << 17 };

SEA_THREAD_LOCAL struct sea_call_stack sea_calls;
bool sea_mutes_calls;
static pthread_key_t stack_key;
static bool has_stack_key;

#define LOAD(field) atomic_load_explicit(&(field), memory_order_relaxed)
#define STORE(field, value) atomic_store_explicit(&(field), value, memory_order_relaxed)

/* A later destructor that is traced gets a new stack, and this runs again. */
static void free_stack(void *bottom)
{
    while (sea_calls.top != sea_calls.bottom) /* pthread_exit() has left them */
        sea_call_end();
    sea_calls = (struct sea_call_stack){ 0 };
    atomic_signal_fence(memory_order_seq_cst);
    munmap(bottom, MAX_DEPTH * sizeof(struct sea_call));
}

void sea_calls_set_up(void)
{
    const char *keeps_all = getenv("SEATRACE_NO_MUTE");
    sea_mutes_calls = !keeps_all || !*keeps_all || strcmp(keeps_all, "0") == 0;
    has_stack_key = pthread_key_create(&stack_key, free_stack) == 0;
}

bool sea_calls_make_stack(void)
{
    if (sea_calls.bottom)
        return false;
    int saved = errno;
    struct sea_call *bottom = mmap(NULL, MAX_DEPTH * sizeof(*bottom), PROT_READ | PROT_WRITE,
                                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (bottom != MAP_FAILED) {
        madvise(bottom, MAX_DEPTH * sizeof(*bottom), MADV_NOHUGEPAGE); /* most threads touch one page */
        sea_calls = (struct sea_call_stack){ bottom, bottom, bottom + MAX_DEPTH - 1 };
        if (has_stack_key)
            pthread_setspecific(stack_key, bottom);
    }
    errno = saved;
    return bottom != MAP_FAILED;
}

void sea_call_end_outer(struct sea_call *call)
{
    sea_end(call->callee->handle);
    for (; sea_calls.top >= call; sea_calls.top--)
        sea_calls.top->key = 0;
}

void sea_callee_mute(struct sea_callee *callee)
{
    if (!atomic_exchange(&callee->is_off, true))
        sea_muted(callee->handle);
}

static uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

uint64_t sea_callee_count(struct sea_callee *callee)
{
    uint32_t calls = LOAD(callee->calls);
    if (calls > WINDOW_CALLS)
        return now_ns();
    if (calls == 0 || calls == WINDOW_CALLS) {
        uint32_t now_ms = (uint32_t)(now_ns() / 1000000);
        if (now_ms - LOAD(callee->counted_since_ms) > FREQUENT_MS)
            calls = 0;
        STORE(callee->counted_since_ms, now_ms);
    }
    STORE(callee->calls, calls + 1);
    return 0;
}

/* What this thread has added since the call began is recursion, which the call's own time includes. */
void sea_call_time(const struct sea_call *call)
{
    struct sea_callee *callee = call->callee;
    uint32_t before_ns = LOAD(callee->timed_ns);
    if (LOAD(callee->timed_by) == &sea_calls && call->timed_before_ns < before_ns)
        before_ns = call->timed_before_ns;
    STORE(callee->timed_by, &sea_calls);
    uint64_t total_ns = before_ns + (now_ns() - call->began_ns);
    uint32_t timed = LOAD(callee->timed_calls) + 1;
    bool is_long = total_ns > (uint64_t)WINDOW_CALLS * SHORT_NS;
    STORE(callee->timed_ns, is_long ? 0 : (uint32_t)total_ns);
    STORE(callee->timed_calls, is_long ? 0 : timed);
    if (is_long)
        STORE(callee->calls, 0);
    else if (timed >= WINDOW_CALLS)
        sea_callee_mute(callee);
}
