#include "daemon/kernel/etw/census.h"

#include "base/memory.h"
#include "base/os.h"
#include "base/units.h"
#include "daemon/kernel/etw/claims.h"

/* A collector may tell of a thread this long after its death. */
#define KEEP_DEAD_NS (10 * SEA_NS_PER_SECOND)

struct sea_ending {
    uint32_t upid;
    int64_t ts;
};

static struct sea_known_process *find_process(const struct sea_census *census, uint32_t pid)
{
    struct sea_known_process **place = sea_map_find(&census->processes, &pid, sizeof(pid));
    return place ? *place : NULL;
}

static struct sea_known_thread *find_thread(const struct sea_census *census, uint32_t tid)
{
    return sea_map_find(&census->threads, &tid, sizeof(tid));
}

static struct sea_life life_from(const struct sea_census *census, int64_t ts, bool is_beginning)
{
    return (struct sea_life){ is_beginning ? ts : SEA_MIN(ts, census->sink->start_ts), ts, SEA_NEVER };
}

static void close_line(struct sea_track **line, int64_t ts)
{
    if (*line)
        sea_track_close(*line, ts);
    *line = NULL;
}

static void let_go(struct sea_census *census, struct sea_known_process *process)
{
    if (--process->holders)
        return;
    close_line(&process->line, census->now);
    if (process->upid && !process->has_ingest)
        sea_writer_end_process(census->sink->writer, process->upid);
    sea_map_clear(&process->tracks);
    free(process->facts.name);
    free(process->facts.cmdline);
    free(process);
}

static void forget_process(struct sea_census *census, struct sea_known_process **place)
{
    let_go(census, *place);
    sea_map_remove(&census->processes, place);
}

static void forget_thread(struct sea_census *census, struct sea_known_thread *thread)
{
    if (thread->states)
        sea_kernel_remove_thread(census->kernel, thread->states, census->now);
    close_line(&thread->line, census->now);
    let_go(census, thread->process);
    free(thread->name);
    sea_map_remove(&census->threads, thread);
}

static void give_process(struct sea_census *census, struct sea_known_process *process, uint32_t upid)
{
    process->upid = upid;
    process->life.is_claimed = process->has_ingest = true;
    process->followed_at = SEA_MIN(process->followed_at, census->now);
}

static struct sea_known_process *add_process(struct sea_census *census, uint32_t pid, struct sea_life life)
{
    struct sea_known_process **place = sea_map_find(&census->processes, &pid, sizeof(pid));
    if (place)
        forget_process(census, place);
    place = sea_map_add(&census->processes, &pid, sizeof(pid), sizeof(void *));
    struct sea_known_process *process = *place = SEA_NEW(struct sea_known_process);
    process->life = life;
    process->facts = (struct sea_process){ (int32_t)pid, (int32_t)pid, .rank = -1, .uid = UINT32_MAX };
    process->followed_at = census->scope == SEA_WHOLE_SYSTEM ? life.began_at : SEA_NEVER;
    process->holders = 1;
    const struct sea_claim *claim = sea_claims_find(&census->process_claims, pid, 0, life.began_at, life.seen_at);
    if (claim)
        give_process(census, process, claim->upid);
    return process;
}

struct sea_known_process *sea_census_process(struct sea_census *census, uint32_t pid)
{
    struct sea_known_process *process = find_process(census, pid);
    return process ? process : add_process(census, pid, life_from(census, census->now, false));
}

/* ETW lists a parent before its children, so one that is not known yet has only taken over the parent's pid. */
static bool is_wanted(const struct sea_census *census, const struct sea_known_process *process, uint32_t parent_pid)
{
    const struct sea_known_process *parent = find_process(census, parent_pid);
    if (parent && parent != process && sea_process_is_followed(parent))
        return true;
    return census->scope == SEA_CALLERS_CHILDREN
               ? parent_pid == census->caller_pid && process->life.began_at > census->sink->start_ts
               : sea_filter_names_process(&census->sink->filter, &process->facts);
}

void sea_census_take_process(struct sea_census *census, int64_t ts, const struct sea_etw_process *told)
{
    struct sea_known_process *process = find_process(census, told->pid);
    if (!process || told->phase == SEA_ETW_STARTS)
        process = add_process(census, told->pid, life_from(census, ts, told->phase == SEA_ETW_STARTS));
    if (told->phase == SEA_ETW_ENDS)
        process->life.ended_at = ts;
    if (process->facts.name || !told->name)
        return;
    process->facts.name = sea_strdup(told->name);
    process->facts.cmdline = sea_strdup(told->cmdline);
    if (!sea_process_is_followed(process) && is_wanted(census, process, told->parent_pid))
        process->followed_at = ts;
    if (process->upid && !process->life.is_claimed)
        sea_writer_rename_process(census->sink->writer, process->upid, told->name);
}

struct sea_owner sea_census_process_owner(struct sea_census *census, struct sea_known_process *process)
{
    if (process->facts.pid <= 0) /* idle, or not known */
        return (struct sea_owner){ 0 };
    if (!process->upid) {
        struct sea_process row = process->facts;
        row.host = sea_host_name();
        if (!sea_process_is_followed(process)) /* its command line is not ours to store */
            row.cmdline = NULL;
        process->upid = sea_writer_add_process(census->sink->writer, &row);
        free(row.host);
    }
    return (struct sea_owner){ process->upid, .pid = process->facts.pid };
}

static void give_thread(struct sea_known_thread *thread, uint32_t utid)
{
    thread->owner = (struct sea_owner){ thread->process->upid, utid, thread->process->facts.pid, thread->owner.tid };
    thread->life.is_claimed = true;
}

static struct sea_known_thread *add_thread(struct sea_census *census, uint32_t tid, uint32_t pid, struct sea_life life)
{
    struct sea_known_thread *thread = find_thread(census, tid);
    if (thread)
        forget_thread(census, thread);
    thread = sea_map_add(&census->threads, &tid, sizeof(tid), sizeof(*thread));
    thread->life = life;
    thread->owner.tid = (int32_t)tid;
    thread->process = sea_census_process(census, pid);
    thread->process->holders++;
    uint32_t upid = thread->process->upid;
    const struct sea_claim *claim =
        upid ? sea_claims_find(&census->thread_claims, tid, upid, life.began_at, life.seen_at) : NULL;
    if (claim)
        give_thread(thread, claim->utid);
    return thread;
}

struct sea_known_thread *sea_census_thread(struct sea_census *census, uint32_t tid, uint32_t pid)
{
    if (!tid || tid == SEA_ETW_NO_ID)
        return NULL;
    struct sea_known_thread *thread = find_thread(census, tid);
    return thread ? thread : add_thread(census, tid, pid, life_from(census, census->now, false));
}

void sea_census_take_thread(struct sea_census *census, int64_t ts, const struct sea_etw_thread *told)
{
    if (!told->tid) /* each CPU's idle thread */
        return;
    struct sea_known_thread *thread = find_thread(census, told->tid);
    if (!thread || told->phase == SEA_ETW_STARTS || thread->process->facts.pid != (int32_t)told->pid)
        thread = add_thread(census, told->tid, told->pid, life_from(census, ts, told->phase == SEA_ETW_STARTS));
    if (told->phase == SEA_ETW_ENDS) {
        thread->life.ended_at = ts;
        close_line(&thread->line, ts);
    }
    if (!told->name || !*told->name || thread->life.is_claimed)
        return;
    free(thread->name);
    thread->name = sea_strdup(told->name);
    if (thread->owner.utid)
        sea_writer_rename_thread(census->sink->writer, thread->owner.utid,
                                 thread->line ? sea_track_id(thread->line) : 0, thread->name);
}

const struct sea_owner *sea_census_thread_owner(struct sea_census *census, struct sea_known_thread *thread)
{
    if (!thread->owner.utid) {
        struct sea_owner owner = sea_census_process_owner(census, thread->process);
        owner.tid = thread->owner.tid;
        owner.utid = sea_writer_add_thread(census->sink->writer, &owner, owner.tid, thread->name);
        thread->owner = owner;
    }
    return &thread->owner;
}

struct sea_kernel_thread *sea_census_states(struct sea_census *census, struct sea_known_thread *thread)
{
    if (!thread)
        return NULL;
    if (!thread->states)
        thread->states = sea_kernel_add_thread(census->kernel, sea_census_thread_owner(census, thread));
    if (!thread->has_states_followed && sea_process_is_followed(thread->process)) {
        /* It has had no event since, so it has slept; or its first switch will tell otherwise. */
        int64_t since = SEA_MAX(census->sink->start_ts, thread->process->followed_at);
        bool is_new = thread->life.seen_at >= since;
        sea_kernel_follow(thread->states, SEA_MAX(since, thread->life.seen_at),
                          is_new ? SEA_UNKNOWN_STATE : SEA_SLEEPING, 0);
        thread->has_states_followed = true;
    }
    return thread->states;
}

uint32_t sea_census_claim_process(struct sea_census *census, const struct sea_process *claimed, int64_t earliest,
                                  int64_t now)
{
    struct sea_writer *writer = census->sink->writer;
    struct sea_known_process *process = find_process(census, (uint32_t)claimed->pid);
    if (process && (process->life.is_claimed || process->life.seen_at < earliest))
        process = NULL;
    uint32_t upid = process ? process->upid : 0;
    if (upid)
        sea_kernel_describe_process(writer, upid, claimed);
    else
        upid = sea_writer_add_process(writer, claimed);
    if (process)
        give_process(census, process, upid);
    else
        sea_claims_add(&census->process_claims, (uint32_t)claimed->pid, (struct sea_claim){ upid, 0, earliest, now });
    return upid;
}

uint32_t sea_census_claim_thread(struct sea_census *census, const struct sea_owner *owner, const char *name,
                                 int64_t alive_at)
{
    struct sea_writer *writer = census->sink->writer;
    alive_at = SEA_MAX(alive_at, census->sink->start_ts);
    struct sea_known_thread *thread = find_thread(census, (uint32_t)owner->tid);
    if (thread && (thread->life.is_claimed || thread->process->upid != owner->upid ||
                   alive_at < thread->life.began_at || alive_at > thread->life.ended_at))
        thread = NULL;
    uint32_t utid = thread ? thread->owner.utid : 0;
    if (utid)
        sea_kernel_describe_thread(writer, utid, owner->tid, name ? name : thread->name);
    else
        utid = sea_writer_add_thread(writer, owner, owner->tid, name);
    if (thread)
        give_thread(thread, utid);
    /* Even then, as it may yet turn out to have ended and passed on its tid. */
    sea_claims_add(&census->thread_claims, (uint32_t)owner->tid,
                   (struct sea_claim){ owner->upid, utid, INT64_MIN, alive_at });
    return utid;
}

void sea_census_end_process(struct sea_census *census, uint32_t upid, int64_t now)
{
    arrput(census->endings, ((struct sea_ending){ upid, now }));
}

/* A ring may evict the rows of a process that has ended, so that waits for the last of ETW's events. */
static void end_row(struct sea_census *census, uint32_t upid)
{
    for (struct sea_known_process **place = sea_map_first(&census->processes); place; place = sea_map_next(place)) {
        if ((*place)->upid == upid) {
            (*place)->has_ingest = false;
            return;
        }
    }
    sea_writer_end_process(census->sink->writer, upid);
}

static void forget_ended(struct sea_census *census, int64_t until, int64_t dead_until)
{
    size_t done = 0;
    for (; done < arrlenu(census->endings) && census->endings[done].ts <= until; done++)
        end_row(census, census->endings[done].upid);
    if (done)
        arrdeln(census->endings, 0, done);
    for (struct sea_known_thread *thread = sea_map_first(&census->threads), *next; thread; thread = next) {
        next = sea_map_next(thread);
        if (SEA_MIN(thread->life.ended_at, thread->process->life.ended_at) <= dead_until)
            forget_thread(census, thread);
    }
    for (struct sea_known_process **place = sea_map_first(&census->processes), **next; place; place = next) {
        next = sea_map_next(place);
        if ((*place)->life.ended_at <= dead_until)
            forget_process(census, place);
    }
    sea_claims_expire(&census->process_claims, until);
    sea_claims_expire(&census->thread_claims, until);
}

void sea_census_prune(struct sea_census *census)
{
    forget_ended(census, census->now, census->now - KEEP_DEAD_NS);
}

void sea_census_close(struct sea_census *census, int64_t ts)
{
    census->now = ts;
    /* As for an ingest, a process that outlives the session has not ended. */
    for (struct sea_known_process **place = sea_map_first(&census->processes); place; place = sea_map_next(place))
        (*place)->has_ingest = true;
    arrfree(census->endings);
    forget_ended(census, SEA_NEVER, SEA_NEVER);
}
