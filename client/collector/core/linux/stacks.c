/* Tells a call that a signal handler has jumped out of from one that is only suspended, as when a handler switches to
 * another green thread. To take a suspended call for a left one would corrupt its ring, while the opposite mistake only
 * moves events to a further track. So a call counts as left only where its frame cannot be in use.
 *
 * After a jump, calls that are over 1 KiB deeper than the one that was left go to the further track, until one is not.
 * */
#include "client/collector/core/os.h"

#include <errno.h>
#include <sys/auxv.h>
#include <ucontext.h>
#include <unistd.h>

enum { NEAR_BYTES = 16 << 10, LARGEST_STACK_BYTES = 64 << 20, SMALLEST_PAGE_BYTES = 4096, REMEMBERED_FRAMES = 61 };
#define AUTODISARM (1U << 31)

/* The first thread's stack ends with the kernel's random bytes, and any other's with the thread's descriptor. */
static uintptr_t top_of_own_stack(void)
{
    return sea_os_tid() == getpid() ? getauxval(AT_RANDOM) : (uintptr_t)pthread_self();
}

/* A guard page or a gap lies below a thread's stack. */
static bool is_unbroken(uintptr_t from, uintptr_t to)
{
    for (; from < to; from += SMALLEST_PAGE_BYTES)
        if (!sea_os_is_readable((const void *)from))
            return false;
    return true;
}

/* The complement of the return address that makecontext() gives a stack's first function. The address itself must not
 * be left on our stack, where a later search would find it. */
static uintptr_t context_mark(void)
{
#ifdef __GLIBC__
    static ucontext_t context;
    static uintptr_t stack[16];
    static _Atomic uintptr_t mark;
    static atomic_flag is_made;
    if (!atomic_flag_test_and_set(&is_made)) {
        context.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
        makecontext(&context, (void (*)(void))sea_os_tid, 0);
#if defined(__x86_64__)
        mark = ~*(const uintptr_t *)context.uc_mcontext.gregs[REG_RSP];
#elif defined(__i386__)
        mark = ~*(const uintptr_t *)context.uc_mcontext.gregs[REG_ESP];
#else
        mark = ~(uintptr_t)context.uc_mcontext.regs[30];
#endif
    }
    return mark;
#else
    return 1;
#endif
}

/* Whether a local array serves as a stack: for makecontext(), or for a handler whose signal frame names it. */
__attribute__((no_sanitize("address", "thread"))) static bool holds_another_stack(uintptr_t from, uintptr_t to)
{
    const volatile uintptr_t mark = context_mark();
    for (uintptr_t at = from & -sizeof(uintptr_t); mark && at + sizeof(stack_t) <= to; at += sizeof(uintptr_t)) {
        const volatile stack_t *named = (const volatile stack_t *)at;
        uintptr_t start = (uintptr_t)named->ss_sp;
        bool is_signal_stack = (unsigned)(named->ss_flags & ~SS_ONSTACK) == AUTODISARM && at - start < named->ss_size &&
                               named->ss_size < LARGEST_STACK_BYTES;
        if (is_signal_stack || (start ^ mark) == UINTPTR_MAX)
            return true;
    }
    return !mark; /* another thread is still making it */
}

/* Whether both are on the thread's own stack, where all that lies below the running function is free. */
static bool share_own_stack(uintptr_t frame, uintptr_t here)
{
    static _Atomic uintptr_t elsewhere[REMEMBERED_FRAMES]; /* which spares each event of a green thread the search */
    _Atomic uintptr_t *remembered = &elsewhere[frame % REMEMBERED_FRAMES];
    uintptr_t top = *remembered == frame ? 0 : top_of_own_stack();
    if (here >= top || top - frame > LARGEST_STACK_BYTES)
        return false;
    if (is_unbroken(frame, top) && !holds_another_stack(frame, top))
        return true;
    *remembered = frame;
    return false;
}

enum sea_call_state sea_os_call_state(uintptr_t frame, uintptr_t here)
{
    if (here + SEA_FRAME_SLACK - frame <= (uintptr_t)2 * SEA_FRAME_SLACK) /* this call runs over that one's frame */
        return SEA_CALL_LEFT;
    if (frame - here < NEAR_BYTES)
        return SEA_CALL_INTERRUPTED;
    stack_t handlers = { 0 };
    int cause = errno;
    sigaltstack(NULL, &handlers);
    errno = cause;
    bool was_there = frame - (uintptr_t)handlers.ss_sp < handlers.ss_size, is_there = handlers.ss_flags & SS_ONSTACK;
    if (was_there || is_there)
        return was_there && (!is_there || here > frame) ? SEA_CALL_LEFT : SEA_CALL_INTERRUPTED;
    return here > frame && share_own_stack(frame, here) ? SEA_CALL_LEFT : SEA_CALL_SUSPENDED;
}
