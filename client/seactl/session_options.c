#include "client/seactl/session_options.h"

#include "base/memory.h"
#include "base/units.h"
#include "proto/region.h"

#include <string.h>
#include <strings.h>

static Sea__Ctl__Start start = SEA__CTL__START__INIT;
static char **pids, **without;
static const char *overflow;
static int64_t duration_ns;
static bool stacks;

const struct sea_option *sea_session_options(void)
{
    static const struct sea_option options[] = {
        { "domain", "GLOB", "record only these ITT domains", .list = &start.domains },
        { "pid", "PID", "record this process and its children", .list = &pids },
        { "process", "GLOB", "record processes of this name and their children", .list = &start.processes },
        { "unit", "UNIT", "record the processes of this systemd unit", .list = &start.units },
        { "cgroup", "PATH", "record the processes in and below this cgroup", .list = &start.cgroups },
        { "duration", "TIME", "stop after this long, such as 30s", .duration_ns = &duration_ns },
        { "max-size", "SIZE", "stop when the session is this large, such as 500M", .size = &start.max_bytes },
        { "buffer-size", "SIZE", "the most that one thread may have waiting (32M)", .size = &start.buffer_bytes },
        { "overflow", "drop|wait", "what a thread does when its buffer is full", .text = &overflow },
        { "without", "GROUPS", "leave out groups of events, such as sync,heap", .list = &without },
        { "stacks", NULL, "record a call stack with each task and allocation", .flag = &stacks },
        { 0 },
    };
    return options;
}

static int32_t parse_pid(const struct sea_command *command, const char *text)
{
    char *end;
    long pid = strtol(text, &end, 10);
    if (*end || pid <= 0 || pid > INT32_MAX)
        sea_usage_error(command, "--pid takes a process id, not '%s'; use --process for a name", text);
    return (int32_t)pid;
}

static char **split_at_commas(char **lists)
{
    char **words = NULL;
    SEA_EACH(list, lists)
        for (char *rest = *list, *word; (word = strtok_r(rest, ", ", &rest));)
            arrput(words, word);
    return words;
}

Sea__Ctl__Start *sea_session_request(const struct sea_command *command, bool waits_by_default)
{
    if (overflow && strcasecmp(overflow, "drop") != 0 && strcasecmp(overflow, "wait") != 0)
        sea_usage_error(command, "--overflow is drop or wait, not '%s'", overflow);
    if (start.buffer_bytes && (start.buffer_bytes < SEA_MIN_BUFFER_BYTES || start.buffer_bytes > SEA_MAX_BUFFER_BYTES))
        sea_usage_error(command, "--buffer-size must be from %s to %s", sea_size_text(SEA_MIN_BUFFER_BYTES).text,
                        sea_size_text(SEA_MAX_BUFFER_BYTES).text);
    SEA_EACH(pid, pids)
        arrput(start.pids, parse_pid(command, *pid));
    start.without = split_at_commas(without);
    start.n_domains = arrlenu(start.domains);
    start.n_pids = arrlenu(start.pids);
    start.n_processes = arrlenu(start.processes);
    start.n_units = arrlenu(start.units);
    start.n_cgroups = arrlenu(start.cgroups);
    start.n_without = arrlenu(start.without);
    start.duration_ns = (uint64_t)duration_ns;
    start.wait_when_full = overflow ? strcasecmp(overflow, "wait") == 0 : waits_by_default;
    start.stacks = stacks;
    return &start;
}

Sea__Ctl__Reply *sea_start_session(Sea__Ctl__Start *options, struct sea_error *error)
{
    Sea__Ctl__Request request = SEA__CTL__REQUEST__INIT;
    request.command_case = SEA__CTL__REQUEST__COMMAND_START;
    request.start = options;
    Sea__Ctl__Reply *reply = sea_ask(&request, error);
    if (!reply || reply->n_sessions == 1)
        return reply;
    sea_error_set(error, "the daemon's answer names no session; use a seactl of the same version as seatraced");
    sea_reply_free(reply);
    return NULL;
}
