#include "client/timer/linux/signals.h"

#include "client/timer/linux/machine.h"

#include <stdatomic.h>
#include <stddef.h>

#define URGENT (UINT64_C(1) << (SIGURG - 1))

/* sigaction() by a name that no library intercepts. It is weak, as another libc has none. */
int __sigaction(int number, const struct sigaction *wanted, struct sigaction *old) __attribute__((weak));

static const struct sea_signal_hooks *hooks;
static _Atomic int taken;
static struct sigaction theirs; /* what the program has asked for that signal */
static void (*_Atomic their_handler)(int number, siginfo_t *info, void *context);
static SEA_THREAD_LOCAL bool is_hiding, seems_blocked;
static atomic_int hidden_blocks; /* the threads with seems_blocked; too many after a fork */

/* The program's handler of SIGURG, which stays behind a guard if other threads still hide a block. To reach them with a
 * signal instead would end their waits. */
static bool is_guarding;
static struct sigaction guarded;
static void (*_Atomic guarded_handler)(int number, siginfo_t *info, void *context);

static void set_seems_blocked(bool is_blocked)
{
    if (is_blocked != seems_blocked)
        hidden_blocks += is_blocked ? 1 : -1;
    seems_blocked = is_blocked;
}

bool sea_signal_block(bool blocks)
{
    uint64_t old = 0;
    SEA_SYSCALL(rt_sigprocmask, blocks ? SIG_BLOCK : SIG_UNBLOCK, &(uint64_t){ URGENT }, &old, sizeof(old));
    return old & URGENT;
}

int sea_signal_number(void)
{
    return taken;
}

/* The signal is sent again, to wait for the thread or the process as it would have. */
static void block_in_earnest(siginfo_t *info, ucontext_t *context)
{
    if (taken == SIGURG)
        hooks->on_blocking();
    sea_signal_block(true); /* in case of SA_NODEFER */
    is_hiding = false;
    set_seems_blocked(false);
    sigaddset(&context->uc_sigmask, SIGURG);
    long tid = SEA_SYSCALL(gettid);
    if (info->si_code == SI_TKILL)
        SEA_SYSCALL(rt_tgsigqueueinfo, SEA_SYSCALL(getpid), tid, SIGURG, info);
    else
        SEA_SYSCALL(rt_sigqueueinfo, tid, SIGURG, info);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    if (hooks->on_signal(info, context))
        return;
    if (number == SIGWINCH)
        their_handler(number, info, context);
    else if (seems_blocked)
        block_in_earnest(info, context);
}

static void guard(int number, siginfo_t *info, void *context)
{
    if (seems_blocked) {
        block_in_earnest(info, context);
        return;
    }
    void (*handler)(int, siginfo_t *, void *) =
        (unsigned)guarded.sa_flags & SA_RESETHAND ? atomic_exchange(&guarded_handler, NULL) : guarded_handler;
    if (handler)
        handler(number, info, context);
}

static struct sigaction action_of(int number)
{
    struct sigaction action = theirs;
    if (number != taken)
        __sigaction(number, NULL, &action);
    if (action.sa_sigaction == guard) {
        action = guarded;
        action.sa_sigaction = guarded_handler;
    }
    return action;
}

static bool has_handler(const struct sigaction *action)
{
    return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

bool sea_signal_is_handled(void)
{
    struct sigaction action;
    return taken && __sigaction(taken, NULL, &action) == 0 && action.sa_sigaction == on_signal;
}

static void install(int number, struct sigaction action)
{
    theirs = action;
    taken = number;
    if (has_handler(&action)) {
        their_handler = action.sa_sigaction;
    } else {
        sigfillset(&action.sa_mask);
        action.sa_flags = SA_RESTART;
    }
    action.sa_sigaction = on_signal;
    action.sa_flags |= SA_SIGINFO | SA_ONSTACK;
    __sigaction(number, &action, NULL);
}

/* For a signal that is not taken. A thread counts its block before it reads `taken`, so none is missed here. */
static int install_theirs(int number, struct sigaction action)
{
    if (number == SIGURG && has_handler(&action) && hidden_blocks > seems_blocked) {
        guarded = action;
        guarded_handler = action.sa_sigaction;
        is_guarding = true;
        action.sa_sigaction = guard;
        action.sa_flags = (int)(((unsigned)action.sa_flags | SA_SIGINFO) & ~SA_RESETHAND);
    }
    return __sigaction(number, &action, NULL);
}

static void release(void)
{
    if (taken)
        __sigaction(taken, &theirs, NULL);
    taken = 0;
}

void sea_signal_give_back(void)
{
    release();
    if (is_guarding) {
        struct sigaction action = action_of(SIGURG);
        __sigaction(SIGURG, &action, NULL);
    }
    is_guarding = false;
}

bool sea_signal_seems_ignored(void)
{
    return taken == SIGURG && theirs.sa_handler == SIG_IGN;
}

void sea_signal_reveal_action(void)
{
    if (sea_signal_seems_ignored() && sea_signal_is_handled())
        __sigaction(SIGURG, &theirs, NULL);
}

void sea_signal_hide_action(void)
{
    if (sea_signal_seems_ignored())
        install(SIGURG, theirs);
}

/* There is no way back to SIGURG, which threads may have blocked meanwhile. */
static int choose(bool may_take_urgent, int number, const struct sigaction *wanted)
{
    struct sigaction urgent = number == SIGURG ? *wanted : action_of(SIGURG);
    struct sigaction resize = number == SIGWINCH ? *wanted : action_of(SIGWINCH);
    if (may_take_urgent && !has_handler(&urgent))
        return SIGURG;
    return has_handler(&resize) && !((unsigned)resize.sa_flags & SA_RESETHAND) ? SIGWINCH : 0;
}

void sea_signal_take(const struct sea_signal_hooks *given)
{
    hooks = given;
    int number = choose(true, 0, NULL);
    if (number)
        install(number, action_of(number));
}

int sea_signal_number_after(int number, const struct sigaction *wanted)
{
    return wanted ? choose(taken == SIGURG, number, wanted) : taken;
}

int sea_signal_set_action(int number, const struct sigaction *wanted, struct sigaction *old)
{
    const struct sigaction before = action_of(number);
    int next = sea_signal_number_after(number, wanted), rc = 0;
    if (next != taken)
        release();
    if (wanted && number != next)
        rc = install_theirs(number, *wanted);
    if (wanted && next && (number == next || !taken))
        install(next, number == next ? *wanted : action_of(next));
    if (old)
        *old = before;
    return rc;
}

bool sea_signal_seems_blocked(void)
{
    return seems_blocked;
}

uint64_t sea_signal_enter_thread(uint64_t mask, bool is_believed_blocked)
{
    mask |= is_believed_blocked ? URGENT : 0;
    set_seems_blocked(mask & URGENT);
    is_hiding = taken == SIGURG;
    set_seems_blocked(is_hiding && seems_blocked);
    return is_hiding ? mask & ~URGENT : mask;
}

uint64_t sea_signal_leave_thread(uint64_t mask)
{
    mask |= seems_blocked ? URGENT : 0;
    is_hiding = false;
    set_seems_blocked(false);
    return mask;
}

void sea_signal_note_mask(int how, const uint64_t *set, uint64_t *old)
{
    if (!is_hiding)
        return;
    if (old && seems_blocked)
        *old |= URGENT;
    bool is_named = set && *set & URGENT, is_blocked = is_named && how != SIG_UNBLOCK;
    if (is_named || (set && how == SIG_SETMASK))
        set_seems_blocked(is_blocked);
    is_hiding = taken == SIGURG;
    if (is_hiding ? is_blocked : seems_blocked)
        sea_signal_block(!is_hiding);
    set_seems_blocked(is_hiding && seems_blocked);
}
