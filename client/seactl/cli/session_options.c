#include "client/seactl/cli/session_options.h"

#include "base/memory.h"
#include "base/units.h"
#include "proto/region.h"
#include "proto/storage_policy.h"
#include "storage/policy/trigger.h"

#include <string.h>
#include <strings.h>

static Sea__Ctl__Start start = SEA__CTL__START__INIT;
static char **pids, **without, **kernel, **etw_providers, **rings;
static const char *overflow, *max_depth, *trigger_keep;
static int64_t duration_ns, min_duration_ns, before_ns, after_ns, trigger_interval_ns;
static bool stacks, aggregate, etw_mirror;

const struct sea_option *sea_filter_options(void)
{
    static const struct sea_option options[] = {
        { "domain", "GLOB", "record only these ITT domains", .list = &start.domains },
        { "pid", "PID", "record this process and its children", .list = &pids },
        { "process", "GLOB", "record processes of this name and their children", .list = &start.processes },
        { "unit", "UNIT", "record the processes of this systemd unit", .list = &start.units, .only_on = "Linux" },
        { "cgroup", "PATH", "record the processes in and below this cgroup", .list = &start.cgroups,
          .only_on = "Linux" },
        { 0 },
    };
    return options;
}

const struct sea_option *sea_session_options(void)
{
    static struct sea_option options[] = {
        { 0 }, /* the filters */
        { "kernel", "GROUPS", "add the kernel's scheduling, and irq,syscalls,block,mm; on Linux power,SYSTEM:EVENT",
          .implied = "sched", .list = &kernel },
        { "etw-provider", "NAME", "add an ETW provider: NAME, *NAME or GUID, then perhaps :KEYWORDS:LEVEL",
          .list = &etw_providers, .only_on = "Windows" },
        { "etw-mirror", NULL, "repeat tasks, markers and counters as ETW events", .flag = &etw_mirror,
          .only_on = "Windows" },
        { "duration", "TIME", "stop after this long, such as 30s", .duration_ns = &duration_ns },
        { "max-size", "SIZE", "stop when the session is this large, such as 500M", .size = &start.max_bytes },
        { "buffer-size", "SIZE", "the most that one thread may have waiting (32M)", .size = &start.buffer_bytes },
        { "overflow", "drop|wait", "what a thread does when its buffer is full", .text = &overflow },
        { "without", "GROUPS", "leave out groups of events, such as sync,heap", .list = &without },
        { "stacks", NULL, "record a call stack with each task and allocation", .flag = &stacks },
        { "min-duration", "TIME", "fold shorter tasks into their parent", .duration_ns = &min_duration_ns },
        { "max-depth", "N", "fold tasks below the first N levels into their parent", .text = &max_depth },
        { "aggregate", NULL, "keep statistics for each call path, and no events", .flag = &aggregate },
        { "ring", "SIZE|TIME", "keep only the newest events, such as 256M or 30s", .list = &rings },
        { "trigger", "WHEN", "save a snapshot on 'decode>20ms', a name, 'queue>100' or crash",
          .list = &start.triggers },
        { "before", "TIME", "how much of the time before a trigger to save (5s)", .duration_ns = &before_ns },
        { "after", "TIME", "how much of the time after it (1s)", .duration_ns = &after_ns },
        { "trigger-interval", "TIME", "the least time between two such snapshots (1min)",
          .duration_ns = &trigger_interval_ns },
        { "trigger-keep", "N", "how many of them to keep, the newest (20)", .text = &trigger_keep },
        { 0 },
    };
    options->table = sea_filter_options();
    return options;
}

static int32_t parse_pid(const struct sea_command *command, const char *text)
{
    char *end;
    long long pid = strtoll(text, &end, 10);
    if (*end || pid <= 0 || pid > INT32_MAX)
        sea_usage_error(command, "--pid takes a process id, not '%s'; use --process for a name", text);
    return (int32_t)pid;
}

static char **split_at(char **lists, const char *separators)
{
    char **words = NULL;
    SEA_EACH(list, lists)
        for (char *rest = *list, *word; (word = strtok_r(rest, separators, &rest));)
            arrput(words, word);
    return words;
}

uint32_t sea_parse_count(const struct sea_command *command, const char *option, const char *text)
{
    if (!text)
        return 0;
    char *end;
    long long count = strtoll(text, &end, 10);
    if (*end || count <= 0 || count > INT32_MAX)
        sea_usage_error(command, "%s takes a whole number from 1 on, not '%s'", option, text);
    return (uint32_t)count;
}

static void read_policy(const struct sea_command *command)
{
    struct sea_error error;
    int64_t ring_ns = 0;
    SEA_EACH(ring, rings)
        if (sea_parse_extent(*ring, &start.ring_bytes, &ring_ns, &error) < 0)
            sea_usage_error(command, "--ring: %s", error.text);
    SEA_EACH(text, start.triggers)
        if (sea_trigger_parse(*text, &(struct sea_trigger){ 0 }, &error) < 0)
            sea_usage_error(command, "%s", error.text);
    start.ring_ns = (uint64_t)ring_ns;
    start.n_triggers = arrlenu(start.triggers);
    start.before_ns = (uint64_t)before_ns;
    start.after_ns = (uint64_t)after_ns;
    start.trigger_interval_ns = (uint64_t)trigger_interval_ns;
    start.trigger_keep = sea_parse_count(command, "--trigger-keep", trigger_keep);
    start.aggregate = aggregate;
    start.min_duration_ns = (uint64_t)min_duration_ns;
    start.max_depth = sea_parse_count(command, "--max-depth", max_depth);
    if (sea_policy_fault(&start))
        sea_usage_error(command, "%s", sea_policy_fault(&start));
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
    start.without = split_at(without, ", ");
    start.n_domains = arrlenu(start.domains);
    start.n_pids = arrlenu(start.pids);
    start.n_processes = arrlenu(start.processes);
    start.n_units = arrlenu(start.units);
    start.n_cgroups = arrlenu(start.cgroups);
    start.n_without = arrlenu(start.without);
    start.duration_ns = (uint64_t)duration_ns;
    start.wait_when_full = overflow ? strcasecmp(overflow, "wait") == 0 : waits_by_default;
    start.stacks = stacks;
    start.kernel = split_at(kernel, ", ");
    start.n_kernel = arrlenu(start.kernel);
    if (kernel && !start.kernel)
        sea_usage_error(command, "--kernel= names no group; write --kernel alone, or as in --kernel=irq,block");
    start.etw_providers = split_at(etw_providers, ","); /* a name may have spaces */
    start.n_etw_providers = arrlenu(start.etw_providers);
    if (etw_providers && !start.etw_providers)
        sea_usage_error(command, "--etw-provider names no provider; write it as in --etw-provider My-Provider");
    start.etw_mirror = etw_mirror;
    read_policy(command);
    return &start;
}

/* A limit without its unit is still a valid trigger, a counter's. This shows such a slip at once. */
static void explain_triggers(const Sea__Ctl__Start *options)
{
    for (size_t i = 0; i < options->n_triggers; i++) {
        struct sea_trigger trigger;
        sea_trigger_parse(options->triggers[i], &trigger, &(struct sea_error){ 0 });
        char *meaning = sea_trigger_describe(&trigger);
        sea_log("a snapshot is saved when %s", meaning);
        free(meaning);
    }
}

Sea__Ctl__Reply *sea_start_session(Sea__Ctl__Start *options, struct sea_error *error)
{
    Sea__Ctl__Request request = SEA__CTL__REQUEST__INIT;
    request.command_case = SEA__CTL__REQUEST__COMMAND_START;
    request.start = options;
    Sea__Ctl__Reply *reply = sea_ask_for_session(&request, error);
    if (reply)
        explain_triggers(options);
    return reply;
}
