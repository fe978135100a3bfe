/* The names and files of functions are read in another process, which keeps libdw out of the program. */
#include "client/adapters/functions/selection.h"

#include "client/adapters/common/adapter.h"
#include "client/adapters/common/filter.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum { MAX_MODULES = 1024, STACK_BYTES = 64 << 10, STATUS_CANNOT_RUN = 126 };

/* What seatrace-select has printed: whether a function passes, and then the addresses of those that do otherwise. */
struct answer {
    const uint64_t *words;
    size_t count;
};

static struct module {
    const struct link_map *_Atomic map; /* set last */
    uint32_t unloads;
    struct answer answer;
} modules[MAX_MODULES];
static _Atomic size_t module_count;

struct launch {
    char stacks[2][STACK_BYTES];
    char program[PATH_MAX], module[PATH_MAX];
    char *environment[3];
    int output;
};

static char *variable(const char *name)
{
    char *value = getenv(name);
    return value && *value ? value - strlen(name) - 1 : NULL;
}

/* The next two share the program's memory, so they make system calls and nothing else. */
__attribute__((no_sanitize_address)) static int become_helper(void *argument)
{
    struct launch *launch = argument;
    char *arguments[] = { launch->program, launch->module, NULL };
    syscall(SYS_dup3, launch->output, STDOUT_FILENO, 0);
    syscall(SYS_execve, launch->program, arguments, launch->environment);
    return STATUS_CANNOT_RUN;
}

/* This one has no exit signal, so the program's wait() and SIGCHLD handler see nothing. exec() would give it one. */
__attribute__((no_sanitize_address)) static int wait_for_helper(void *argument)
{
    struct launch *launch = argument;
    long helper = clone(become_helper, launch->stacks[0] + STACK_BYTES, CLONE_VM | CLONE_VFORK | SIGCHLD, launch);
    syscall(SYS_wait4, helper, NULL, 0, NULL);
    return 0;
}

/* Our file may have been found by way of a link. */
static void find_helper(char path[PATH_MAX])
{
    Dl_info ours;
    char *slash = dladdr(modules, &ours) && realpath(ours.dli_fname, path) ? strrchr(path, '/') : NULL;
    if (slash)
        snprintf(slash, (size_t)(path + PATH_MAX - slash), "/" SEA_HELPERS_FROM_LIBRARIES "/seatrace-select");
}

static void run(struct launch *launch, const char *library)
{
    find_helper(launch->program);
    if (*library)
        snprintf(launch->module, PATH_MAX, "%s", library);
    else if (readlink("/proc/self/exe", launch->module, PATH_MAX - 1) < 0)
        return;
    sigset_t all, former;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &former);
    pid_t child = clone(wait_for_helper, launch->stacks[1] + STACK_BYTES, CLONE_VM | CLONE_VFORK, launch);
    if (child > 0)
        syscall(SYS_wait4, child, NULL, __WCLONE, NULL);
    pthread_sigmask(SIG_SETMASK, &former, NULL);
}

static struct answer ask(const char *library, char *includes, char *excludes)
{
    struct launch *launch = mmap(NULL, sizeof(*launch), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (launch == MAP_FAILED)
        return (struct answer){ 0 };
    launch->environment[0] = includes ? includes : excludes;
    launch->environment[1] = includes ? excludes : NULL;
    int output = launch->output = memfd_create("seatrace-select", MFD_CLOEXEC);
    if (output >= 0)
        run(launch, library);
    munmap(launch, sizeof(*launch));
    off_t bytes = output >= 0 ? lseek(output, 0, SEEK_END) : 0;
    const uint64_t *words = bytes > 0 ? mmap(NULL, (size_t)bytes, PROT_READ, MAP_PRIVATE, output, 0) : MAP_FAILED;
    if (output >= 0)
        close(output);
    return words == MAP_FAILED ? (struct answer){ 0 } : (struct answer){ words, (size_t)bytes / sizeof(*words) };
}

static int compare(const void *left, const void *right)
{
    return (*(const uint64_t *)left > *(const uint64_t *)right) - (*(const uint64_t *)left < *(const uint64_t *)right);
}

static bool passes(struct answer answer, uint64_t address)
{
    return !answer.count ||
           !answer.words[0] != !bsearch(&address, answer.words + 1, answer.count - 1, sizeof(address), compare);
}

bool sea_is_selected(const void *function, uint32_t unloads)
{
    static char *_Atomic includes, *_Atomic excludes;
    static _Atomic bool has_read;
    if (!has_read) {
        includes = variable(SEA_INCLUDE_VARIABLE);
        excludes = variable(SEA_EXCLUDE_VARIABLE);
        has_read = true;
    }
    Dl_info unused;
    struct link_map *map;
    if ((!includes && !excludes) || !dladdr1(function, &unused, (void **)&map, RTLD_DL_LINKMAP))
        return true;
    unloads = *map->l_name ? unloads : 0;
    for (const struct module *module = modules; module < modules + MAX_MODULES && module < modules + module_count;
         module++)
        if (module->map == map && module->unloads == unloads)
            return passes(module->answer, (uintptr_t)function - map->l_addr);

    struct answer answer = ask(map->l_name, includes, excludes);
    if (!answer.count)
        sea_adapter_say("seatrace-select cannot read the functions of %s, so all are traced",
                        *map->l_name ? map->l_name : "the program");
    bool does_pass = passes(answer, (uintptr_t)function - map->l_addr);
    size_t index = module_count++;
    if (index < MAX_MODULES) {
        modules[index].unloads = unloads;
        modules[index].answer = answer;
        modules[index].map = map;
    } else if (answer.count) {
        munmap((void *)answer.words, answer.count * sizeof(*answer.words));
    }
    return does_pass;
}
