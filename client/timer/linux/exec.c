/* The calls that start a program, which must inherit the block and the SIG_IGN that the timer hides. libc's own calls
 * among them cannot be intercepted, so each is here. */
#include "client/timer/linux/next.h"
#include "client/timer/linux/timers.h"

#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* These may be called after vfork(), or in a signal handler. */
#define EARLY_CALLS(X) X(execve) X(execv) X(execvp) X(execvpe) X(fexecve)
EARLY_CALLS(DECLARE_NEXT)

__attribute__((constructor)) static void find_early_calls(void)
{
    EARLY_CALLS(FIND_NEXT)
}

#define REVEALING(with_action, call) \
    struct sea_revealed revealed = sea_timers_reveal(with_action); \
    __auto_type result = call; \
    sea_timers_hide(revealed); \
    return result

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

EXPORT int execve(const char *path, char *const words[], char *const variables[])
{
    REVEALING(true, EARLY(execve)(path, words, variables));
}

EXPORT int execv(const char *path, char *const words[])
{
    REVEALING(true, EARLY(execv)(path, words));
}

EXPORT int execvp(const char *file, char *const words[])
{
    REVEALING(true, EARLY(execvp)(file, words));
}

EXPORT int execvpe(const char *file, char *const words[], char *const variables[])
{
    REVEALING(true, EARLY(execvpe)(file, words, variables));
}

EXPORT int fexecve(int fd, char *const words[], char *const variables[])
{
    REVEALING(true, EARLY(fexecve)(fd, words, variables));
}

#if defined(__GLIBC__) && __GLIBC_MINOR__ >= 34
EXPORT int execveat(int folder, const char *path, char *const words[], char *const variables[], int flags)
{
    return (int)syscall(SYS_execveat, folder, path, words, variables, flags);
}
#endif

/* `rest` is the words after the first, a null, and perhaps the environment. */
static int exec_list(__typeof__(execve) *run, const char *path, const char *first, va_list rest, bool has_variables)
{
    size_t count = 1;
    va_list counted;
    va_copy(counted, rest);
    for (const char *word = first; word; word = va_arg(counted, char *))
        count++;
    va_end(counted);
    char **words = __builtin_alloca(count * sizeof(*words));
    words[0] = (char *)first;
    for (size_t i = 1; i < count; i++)
        words[i] = va_arg(rest, char *);
    return run(path, words, has_variables ? va_arg(rest, char **) : environ);
}

#define EXEC_LIST(name, run, has_variables) \
    EXPORT int name(const char *path, const char *first, ...) \
    { \
        va_list rest; \
        va_start(rest, first); \
        int rc = exec_list(run, path, first, rest, has_variables); \
        va_end(rest); \
        return rc; \
    }
EXEC_LIST(execl, execve, false)
EXEC_LIST(execle, execve, true)
EXEC_LIST(execlp, execvpe, false)

#define SPAWN(name) \
    EXPORT int name(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions, \
                    const posix_spawnattr_t *attributes, char *const words[], char *const variables[]) \
    { \
        REVEALING(true, NEXT(name)(pid, path, actions, attributes, words, variables)); \
    }
SPAWN(posix_spawn)
SPAWN(posix_spawnp)

EXPORT FILE *popen(const char *command, const char *mode)
{
    REVEALING(true, NEXT(popen)(command, mode));
}

/* It lasts as long as the command, and SIG_IGN would stop the other threads' samples meanwhile. For SIGURG the default
 * has the same effect. */
EXPORT int system(const char *command)
{
    REVEALING(false, NEXT(system)(command));
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
