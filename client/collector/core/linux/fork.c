/* The collector's handlers for fork(). They are registered once, as glibc before 2.36 would hold up a second
 * registration for as long as a fork waits in the first handler. */
#include "client/collector/core/os.h"

#include <time.h>

enum { CHILD_HOOKS = 2, NAP_NS = 500000, MOST_NAPS = 200 };

static void (*_Atomic before_hook)(void), (*_Atomic child_hooks[CHILD_HOOKS])(void);
static bool is_unregistered = true; /* not zero, which would put it on a page that the loader has not touched */

/* Another thread may fork before the loader has bound our calls, so the handlers make none but through this. */
static int (*const volatile nap)(const struct timespec *, struct timespec *) = nanosleep;

static void before_fork(void)
{
    for (int naps = 0; !before_hook && naps < MOST_NAPS; naps++)
        nap(&(struct timespec){ .tv_nsec = NAP_NS }, NULL);
    if (before_hook)
        before_hook();
}

static void run_child_hooks(void)
{
    for (size_t i = 0; i < CHILD_HOOKS && child_hooks[i]; i++)
        child_hooks[i]();
}

void sea_os_on_fork(void (*in_child)(void))
{
    child_hooks[child_hooks[0] != NULL] = in_child;
}

void sea_os_before_fork(void (*hook)(void))
{
    before_hook = hook;
    if (is_unregistered)
        pthread_atfork(before_fork, NULL, run_child_hooks);
    is_unregistered = false;
}

#ifdef __GLIBC__
/* What pthread_atfork() calls. */
int __register_atfork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void), void *module);

__attribute__((cold)) void sea_os_watch_forks_early(void)
{
    static __typeof__(__register_atfork) *const volatile enrol = __register_atfork;
    if (is_unregistered && enrol && nap) /* another linker may have these bound later */
        is_unregistered = enrol(before_fork, NULL, run_child_hooks, NULL) != 0;
}
#endif
