#include "daemon/session/filter.h"

#include "base/memory.h"
#include "base/os.h"
#include "daemon/os/os.h"
#include "options/session.h"

#include <fnmatch.h>
#include <strings.h>

enum { MAX_ANCESTORS = 64, MAX_MATCHED = 65536 };

int sea_filter_init(struct sea_filter *filter, const Sea__Ctl__Start *options, const struct sea_peer *owner,
                    struct sea_error *error)
{
    *filter = (struct sea_filter){ options, owner->process.uid, owner->is_privileged };
    for (size_t i = 0; i < options->n_pids; i++)
        if (sea_process_parent(options->pids[i], (char[SEA_TASK_NAME_BYTES]){ 0 }) < 0)
            return sea_fail(error, "there is no process %d; check the pid, or use --process for one that starts later",
                            options->pids[i]);
    filter->groups = sea_session_groups(options);
    return 0;
}

void sea_filter_release(struct sea_filter *filter)
{
    free(filter->matched);
}

static bool matches_any(char *const *patterns, size_t count, const char *text)
{
    for (size_t i = 0; text && i < count; i++)
        if (fnmatch(patterns[i], text, 0) == 0)
            return true;
    return false;
}

bool sea_filter_wants_domain(const struct sea_filter *filter, const char *domain)
{
    return !filter->options->n_domains ||
           matches_any(filter->options->domains, filter->options->n_domains, domain ? domain : "");
}

/* The kernel may have cut the name, which the user need not know. */
static bool matches_program(const Sea__Ctl__Start *options, const char *name, bool may_be_cut)
{
    char *program = sea_strdup(name);
    sea_program_name_fold(program);
    bool is_cut = may_be_cut && strlen(program) == SEA_TASK_NAME_BYTES - 1, matches = false;
    for (size_t i = 0; !matches && i < options->n_processes; i++) {
        char *pattern = sea_strdup(options->processes[i]);
        sea_program_name_fold(pattern);
        matches =
            fnmatch(pattern, program, 0) == 0 || (is_cut && strncmp(pattern, program, SEA_TASK_NAME_BYTES - 1) == 0);
        free(pattern);
    }
    free(program);
    return matches;
}

static bool is_named(const Sea__Ctl__Start *options, int32_t pid, const char *name)
{
    for (size_t i = 0; i < options->n_pids; i++)
        if (options->pids[i] == pid)
            return true;
    return name && matches_program(options, name, true);
}

static bool has_named_program(const Sea__Ctl__Start *options, const char *command_line)
{
    if (!command_line)
        return false;
    char *program = sea_asprintf("%.*s", (int)strcspn(command_line, " "), command_line);
    bool matches = matches_program(options, sea_file_name(program), false);
    free(program);
    return matches;
}

bool sea_filter_names_process(const struct sea_filter *filter, const struct sea_process *process)
{
    return is_named(filter->options, process->pid, process->name) ||
           has_named_program(filter->options, process->cmdline);
}

static bool descends_from_named(const struct sea_filter *filter, const struct sea_process *process)
{
    const Sea__Ctl__Start *options = filter->options;
    if (!options->n_pids && !options->n_processes)
        return false;
    if (sea_filter_names_process(filter, process))
        return true;
    char name[SEA_TASK_NAME_BYTES];
    int32_t pid = sea_process_parent(process->pid, name);
    for (int generation = 0; pid > 0 && generation < MAX_ANCESTORS; generation++) {
        int32_t parent = sea_process_parent(pid, name);
        /* Everything descends from init, so its name says nothing about its children. */
        if (is_named(options, pid, parent > 0 ? name : NULL))
            return true;
        pid = parent;
    }
    return false;
}

/* Any unit on the path counts, so that a slice takes in its services. */
static bool is_in_unit(const Sea__Ctl__Start *options, const char *cgroup)
{
    char *copy = sea_strdup(cgroup);
    bool matches = false;
    for (char *rest = copy, *part; !matches && rest && (part = strsep(&rest, "/"));) {
        char *type = strrchr(part, '.');
        matches = type && matches_any(options->units, options->n_units, part);
        if (!matches && type && strcmp(type, ".service") == 0) {
            *type = '\0';
            matches = matches_any(options->units, options->n_units, part);
        }
    }
    free(copy);
    return matches;
}

static bool is_below(const char *cgroup, const char *wanted)
{
    static const char mount[] = "/sys/fs/cgroup";
    if (strncmp(wanted, mount, strlen(mount)) == 0)
        wanted += strlen(mount);
    wanted += strspn(wanted, "/");
    cgroup += strspn(cgroup, "/");
    size_t length = strlen(wanted);
    while (length && wanted[length - 1] == '/')
        length--;
    return strncmp(cgroup, wanted, length) == 0 && (!length || !cgroup[length] || cgroup[length] == '/');
}

static bool is_in_group(const Sea__Ctl__Start *options, const char *cgroup)
{
    for (size_t i = 0; cgroup && i < options->n_cgroups; i++)
        if (is_below(cgroup, options->cgroups[i]))
            return true;
    return is_in_unit(options, cgroup);
}

static bool has_matched(const struct sea_filter *filter, uint64_t process)
{
    for (size_t i = 0; i < SEA_MIN(filter->matches, MAX_MATCHED); i++)
        if (filter->matched[i] == process)
            return true;
    return false;
}

static void add_match(struct sea_filter *filter, uint64_t process)
{
    if (!filter->matched)
        filter->matched = sea_zalloc(MAX_MATCHED * sizeof(*filter->matched));
    if (!has_matched(filter, process))
        filter->matched[filter->matches++ % MAX_MATCHED] = process;
}

bool sea_filter_wants_process(struct sea_filter *filter, const struct sea_peer *peer, int32_t forked_from)
{
    const Sea__Ctl__Start *options = filter->options;
    const struct sea_process *process = &peer->process;
    if (!sea_filter_may_see(filter, peer))
        return false;
    if (!options->n_pids && !options->n_processes && !options->n_units && !options->n_cgroups)
        return true;

    /* A pid from another namespace means nothing here, and there no orphan leaves its ancestors. */
    uint64_t user = (uint64_t)process->uid << 32;
    bool is_child = !peer->has_own_pids && forked_from && has_matched(filter, user | (uint32_t)forked_from);
    if (!is_child && !descends_from_named(filter, process) && !is_in_group(options, process->cgroup))
        return false;
    add_match(filter, user | (uint32_t)process->pid);
    return true;
}
