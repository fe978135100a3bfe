#include "options/session.h"

#include "proto/etw.h"
#include "proto/region.h"
#include "proto/sampling.h"
#include "storage/policy/trigger.h"

#include <strings.h>

enum { MIN_RING_BYTES = 1 << 20, MAX_PATTERNS = 256, MAX_PATTERN_BYTES = 1024 };

#define AS_NAME(id, name) name,
#define AS_TEXT(id, name) " " name

/* 0 if there is no such group. */
static uint32_t group_bit(const char *name)
{
    static const char *const names[] = { SEA_GROUPS(AS_NAME) };
    for (unsigned group = 0; group < SEA_GROUP_COUNT; group++)
        if (strcasecmp(names[group], name) == 0)
            return SEA_GROUP_BIT(group);
    return 0;
}

static int check_group(const char *name, struct sea_error *error)
{
    if (group_bit(name))
        return 0;
    return sea_fail(error, "there is no group of events '%.100s'; --without takes" SEA_GROUPS(AS_TEXT), name);
}

static int check_trigger(const char *text, struct sea_error *error)
{
    return sea_trigger_parse(text, &(struct sea_trigger){ 0 }, error);
}

#define AT(field) offsetof(Sea__Ctl__Start, field)
#define FIELD(kind, field) .type = SEA_OPTION_##kind, .offset = AT(field)
#define LIST(kind, field) FIELD(kind, field), .second_offset = AT(n_##field)
#define FILTER(field) LIST(TEXTS, field), .most = MAX_PATTERNS, .most_item_bytes = MAX_PATTERN_BYTES, .is_filter = true
#define DURATION(field) FIELD(DURATION, field), .least = 1
#define COUNT(field) FIELD(COUNT, field), .least = 1, .most = INT32_MAX
#define NO_CGROUPS "this system has no units or cgroups; choose with --process or --pid"

const struct sea_option_spec sea_session_specs[] = {
    { "sample", "HZ|off", "sample call stacks this often in each second of CPU time (999)", FIELD(RATE, sample_hz),
      .second_offset = AT(sample_if_possible), .least = 1, .most = SEA_MAX_SAMPLE_HZ, .implied = "999",
      .only_on = "Linux", .elsewhere = "--sample needs Linux; record without it", .heading = "What to record" },
    { "kernel", "GROUPS",
      "add the kernel's scheduling; GROUPS adds irq, syscalls, block, mm, and on Linux power or SYSTEM:EVENT",
      LIST(TEXTS, kernel), .least = 1, .separators = ", \t", .implied = "sched" },
    { "etw-provider", "NAME", "add an ETW provider: NAME, *NAME or GUID, then perhaps :KEYWORDS:LEVEL",
      LIST(TEXTS, etw_providers), .least = 1, .separators = "," /* a name may have spaces */, .only_on = "Windows",
      .elsewhere = "--etw-provider needs Windows; here --kernel=SYSTEM:EVENT adds the kernel's tracepoints" },
    { "etw-mirror", NULL, "repeat tasks, markers and counters as ETW events", FIELD(SWITCH, etw_mirror),
      .only_on = "Windows",
      .elsewhere = "--etw-mirror needs Windows; here 'seactl record --trace-marker' repeats tasks in ftrace" },
    { "stacks", NULL, "record a call stack with each task and allocation", FIELD(SWITCH, stacks) },
    { "without", "GROUPS", "leave out groups of events, such as sync,heap", LIST(TEXTS, without), .separators = ", \t",
      .check_item = check_group },
    { "start-paused", NULL, "record nothing of a process until it calls __itt_resume", FIELD(SWITCH, start_paused) },
    { "pid", "PID", "record this process and its children", LIST(PIDS, pids), .is_filter = true, .heading = "Filters" },
    { "process", "GLOB", "record processes of this name and their children", FILTER(processes) },
    { "unit", "UNIT", "record the processes of this systemd unit", FILTER(units), .only_on = "Linux",
      .elsewhere = NO_CGROUPS },
    { "cgroup", "PATH", "record the processes in and below this cgroup", FILTER(cgroups), .only_on = "Linux",
      .elsewhere = NO_CGROUPS },
    { "domain", "GLOB", "record only these domains", FILTER(domains) },
    { "duration", "TIME", "stop after this long, such as 30s", DURATION(duration_ns), .heading = "Limits" },
    { "max-size", "SIZE", "stop when the session is this large, such as 500M", FIELD(SIZE, max_bytes), .least = 1 },
    { "buffer-size", "SIZE", "the most that one thread may have waiting (32M)", FIELD(SIZE, buffer_bytes),
      .least = SEA_MIN_BUFFER_BYTES, .most = SEA_MAX_BUFFER_BYTES },
    { "overflow", "drop|wait", "what a thread does when its buffer is full", FIELD(OVERFLOW, wait_when_full) },
    { "min-duration", "TIME", "fold shorter tasks into their parent", DURATION(min_duration_ns) },
    { "max-depth", "N", "fold tasks below the first N levels into their parent", COUNT(max_depth) },
    { "aggregate", NULL, "keep statistics for each call path, and no events", FIELD(SWITCH, aggregate) },
    { "ring", "SIZE|TIME", "keep only the newest events, such as 256M or 30s", FIELD(EXTENT, ring_bytes),
      .second_offset = AT(ring_ns), .heading = "Flight recorder" },
    { "trigger", "WHEN", "save a snapshot on 'decode>20ms', a name, 'queue>100' or crash", LIST(TEXTS, triggers),
      .most = SEA_MAX_TRIGGERS, .check_item = check_trigger },
    { "before", "TIME", "how much of the time before a trigger to save (5s)", DURATION(before_ns) },
    { "after", "TIME", "how much of the time after it (1s)", DURATION(after_ns) },
    { "trigger-interval", "TIME", "the least time between two such snapshots (1min)", DURATION(trigger_interval_ns) },
    { "trigger-keep", "N", "how many of them to keep, the newest (20)", COUNT(trigger_keep) },
    { 0 },
};

/* What is wrong and its remedy, or NULL. */
static const char *conflict_in(const Sea__Ctl__Start *options)
{
    bool has_ring = options->ring_bytes || options->ring_ns;
    if (options->ring_bytes && options->ring_bytes < MIN_RING_BYTES)
        return "--ring must be at least 1M";
    if (options->aggregate && (has_ring || options->n_triggers))
        return "--aggregate keeps no events for --ring or --trigger to save; start a second session for those";
    if (options->aggregate && options->n_kernel)
        return "--aggregate keeps statistics of tasks only; start a second session for --kernel";
    if (!options->n_triggers &&
        (options->before_ns || options->after_ns || options->trigger_interval_ns || options->trigger_keep))
        return "--before, --after, --trigger-interval and --trigger-keep need a --trigger";
    if (options->max_bytes && options->max_bytes <= options->ring_bytes)
        return "--max-size would stop the session before its --ring is full; leave it out, or make it larger";
    if (options->max_bytes && options->max_bytes <= SEA_DEFAULT_RING_BYTES && options->n_triggers && !has_ring)
        return "--max-size would stop the session before the ring of 256M that --trigger keeps is full; leave it out, "
               "or give a smaller --ring";
    return NULL;
}

int sea_check_session_options(const Sea__Ctl__Start *options, struct sea_error *error)
{
    for (const struct sea_option_spec *spec = sea_session_specs; spec->name; spec++)
        if (sea_option_check(spec, options, error) < 0)
            return -1;
    const char *conflict = conflict_in(options);
    return conflict ? sea_fail(error, "%s", conflict) : 0;
}

int sea_check_session_system(const Sea__Ctl__Start *options, struct sea_error *error)
{
    for (const struct sea_option_spec *spec = sea_session_specs; spec->name; spec++)
        if (!sea_option_works_here(spec) && sea_option_is_set(spec, options))
            return sea_fail(error, "%s", spec->elsewhere);
    return 0;
}

uint32_t sea_session_groups(const Sea__Ctl__Start *options)
{
    uint32_t groups = SEA_DEFAULT_GROUPS | (options->stacks ? SEA_GROUP_BIT(SEA_GROUP_STACKS) : 0) |
                      (options->etw_mirror ? SEA_GROUPS_MIRRORED : 0);
    for (size_t i = 0; i < options->n_without; i++)
        groups &= ~group_bit(options->without[i]);
    return groups;
}
