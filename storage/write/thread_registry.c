#include "storage/write/thread_registry.h"

#include "base/memory.h"
#include "base/os.h"
#include "storage/write/pending_ids.h"

struct sea_pending_end {
    uint32_t upid;
    int64_t ts;
};

struct sea_known_process *sea_registry_find_process(const struct sea_thread_registry *registry, int32_t pid)
{
    struct sea_known_process **place = sea_map_find(&registry->processes, &pid, sizeof(pid));
    return place ? *place : NULL;
}

static struct sea_lifetime life_from(const struct sea_thread_registry *registry, int64_t ts, bool begins)
{
    return (struct sea_lifetime){ begins ? ts : SEA_MIN(ts, registry->start_ts), ts, SEA_NEVER };
}

void sea_registry_set_facts(struct sea_known_process *process, const struct sea_process *facts)
{
    struct sea_process *own = &process->facts, old = *own;
    *own = *facts;
    char **texts[] = { &own->name, &own->cmdline, &own->host, &own->cgroup, &own->unit };
    char *old_texts[] = { old.name, old.cmdline, old.host, old.cgroup, old.unit };
    for (size_t i = 0; i < SEA_COUNT(texts); i++) {
        *texts[i] = sea_strdup(*texts[i]);
        free(old_texts[i]);
    }
}

static void release_process(struct sea_thread_registry *registry, struct sea_known_process *process)
{
    if (--process->references)
        return;
    if (process->track)
        sea_track_close(process->track, registry->now);
    if (process->upid && !process->is_row_open)
        sea_writer_end_process(registry->writer, process->upid);
    sea_map_clear(&process->track_ids);
    sea_registry_set_facts(process, &(struct sea_process){ 0 });
    free(process);
}

void sea_registry_end_thread(struct sea_thread_registry *registry, struct sea_known_thread *thread, int64_t ts)
{
    if (thread->states)
        sea_kernel_remove_thread(registry->kernel, thread->states, ts);
    thread->states = NULL;
    thread->life.ended_at = ts;
}

void sea_registry_remove_thread(struct sea_thread_registry *registry, struct sea_known_thread *thread, int64_t ts)
{
    sea_registry_end_thread(registry, thread, ts);
    if (thread->track)
        sea_track_close(thread->track, ts);
    release_process(registry, thread->process);
    free(thread->name);
    *sea_registry_recent(registry, thread->owner.tid) = NULL;
    sea_map_remove(&registry->threads, thread);
}

static void take_process_row(struct sea_known_process *process, uint32_t upid, int64_t registered_at, int64_t now)
{
    process->upid = upid;
    process->registered_at = registered_at;
    process->is_row_open = true;
    process->followed_at = SEA_MIN(process->followed_at, now);
}

static void take_thread_row(struct sea_known_thread *thread, uint32_t utid)
{
    thread->owner = (struct sea_owner){ thread->process->upid, utid, thread->process->facts.pid, thread->owner.tid };
    thread->is_registered = true;
}

struct sea_known_process *sea_registry_add_process(struct sea_thread_registry *registry, int32_t pid, int64_t ts,
                                                   bool begins)
{
    struct sea_known_process **place = sea_map_find_or_add(&registry->processes, &pid, sizeof(pid), sizeof(void *));
    if (*place)
        release_process(registry, *place);
    struct sea_known_process *process = *place = SEA_NEW(struct sea_known_process);
    process->life = life_from(registry, ts, begins);
    process->facts = (struct sea_process){ .pid = pid, .ns_pid = pid, .rank = -1, .uid = UINT32_MAX };
    process->followed_at = registry->follows_all ? process->life.began_at : SEA_NEVER;
    process->references = 1;
    const struct sea_pending_id *pending =
        sea_pending_ids_find(&registry->pending_pids, (uint32_t)pid, 0, process->life.began_at, ts);
    if (pending)
        take_process_row(process, pending->upid, pending->alive_at, registry->now);
    return process;
}

struct sea_known_process *sea_registry_process(struct sea_thread_registry *registry, int32_t pid)
{
    struct sea_known_process *process = sea_registry_find_process(registry, pid);
    return process ? process : sea_registry_add_process(registry, pid, registry->now, false);
}

struct sea_known_thread *sea_registry_add_thread(struct sea_thread_registry *registry,
                                                 struct sea_known_process *process, int32_t tid, int64_t ts,
                                                 bool begins)
{
    process->references++;
    struct sea_known_thread *thread = sea_registry_find_thread(registry, tid);
    if (thread)
        sea_registry_remove_thread(registry, thread, ts);
    thread = sea_map_add(&registry->threads, &tid, sizeof(tid), sizeof(*thread));
    *thread = (struct sea_known_thread){
        .owner.tid = tid, .last_seen_at = ts, .life = life_from(registry, ts, begins), .process = process
    };
    const struct sea_pending_id *pending =
        sea_pending_ids_find(&registry->pending_tids, (uint32_t)tid, process->upid, thread->life.began_at, ts);
    if (pending && process->upid)
        take_thread_row(thread, pending->utid);
    return thread;
}

struct sea_known_thread *sea_registry_add_owner(struct sea_thread_registry *registry, const struct sea_owner *owner)
{
    struct sea_known_process *process = sea_registry_find_process(registry, owner->pid);
    if (!process || process->upid != owner->upid)
        process = sea_registry_add_process(registry, owner->pid, registry->now, false);
    process->upid = owner->upid;
    process->is_row_open = true;
    struct sea_known_thread *thread = sea_registry_add_thread(registry, process, owner->tid, registry->now, false);
    thread->owner = *owner;
    return thread;
}

void sea_registry_name_thread(struct sea_thread_registry *registry, struct sea_known_thread *thread, const char *name)
{
    if (thread->is_registered)
        return;
    free(thread->name);
    thread->name = sea_strdup(name);
    if (thread->owner.utid)
        sea_writer_rename_thread(registry->writer, thread->owner.utid, thread->track ? sea_track_id(thread->track) : 0,
                                 name);
}

struct sea_owner sea_registry_process_owner(struct sea_thread_registry *registry, struct sea_known_process *process)
{
    if (process->facts.pid <= 0)
        return (struct sea_owner){ 0 };
    if (!process->upid) {
        struct sea_process row = process->facts;
        row.host = row.host ? row.host : registry->host;
        process->upid = sea_writer_add_process(registry->writer, &row);
    }
    return (struct sea_owner){ process->upid, .pid = process->facts.pid };
}

const struct sea_owner *sea_registry_thread_owner(struct sea_thread_registry *registry, struct sea_known_thread *thread)
{
    if (!thread->owner.utid) {
        const struct sea_process *facts = &thread->process->facts;
        struct sea_owner owner = sea_registry_process_owner(registry, thread->process);
        owner.tid = thread->owner.tid;
        /* Only its producer knows a thread's id inside a container. */
        int32_t ns_tid = facts->pid && facts->ns_pid == facts->pid ? owner.tid : 0;
        owner.utid = sea_writer_add_thread(registry->writer, &owner, ns_tid, thread->name);
        thread->owner = owner;
    }
    return &thread->owner;
}

struct sea_kernel *sea_registry_kernel(struct sea_thread_registry *registry)
{
    if (!registry->kernel)
        registry->kernel = sea_kernel_open(registry->writer);
    return registry->kernel;
}

struct sea_kernel_thread *sea_registry_kernel_thread(struct sea_thread_registry *registry,
                                                     struct sea_known_thread *thread)
{
    if (!thread->states)
        thread->states =
            sea_kernel_add_thread(sea_registry_kernel(registry), sea_registry_thread_owner(registry, thread));
    return thread->states;
}

uint64_t sea_registry_close_kernel(struct sea_thread_registry *registry, int64_t ts)
{
    for (struct sea_known_thread *thread = sea_map_first(&registry->threads); thread; thread = sea_map_next(thread))
        thread->states = NULL;
    uint64_t stored = registry->kernel ? sea_kernel_close(registry->kernel, ts) : 0;
    registry->kernel = NULL;
    return stored;
}

void sea_registry_move_thread(struct sea_thread_registry *registry, struct sea_known_thread *thread,
                              struct sea_known_process *process, int64_t ts)
{
    thread->row_before_exec = thread->is_registered ? (struct sea_owner){ 0 } : thread->owner;
    thread->owner = (struct sea_owner){ .tid = thread->owner.tid };
    thread->is_registered = false;
    if (*thread->comm)
        sea_registry_name_thread(registry, thread, thread->comm);
    struct sea_known_process *left = thread->process;
    thread->process = process;
    process->references++;
    if (thread->states)
        sea_kernel_move_thread(registry->kernel, thread->states, ts, sea_registry_thread_owner(registry, thread));
    release_process(registry, left);
}

void sea_registry_adopt_thread(struct sea_thread_registry *registry, struct sea_known_thread *thread,
                               struct sea_known_process *process)
{
    process->references++;
    release_process(registry, thread->process);
    thread->process = process;
    thread->owner.upid = process->upid;
    thread->owner.pid = process->facts.pid;
    sea_kernel_adopt_thread(registry->writer, &thread->owner);
}

static const struct sea_registry_listener *late_source(const struct sea_thread_registry *registry)
{
    SEA_EACH(listener, registry->listeners)
        if (listener->earliest_start)
            return listener;
    return NULL;
}

static void catch_up(const struct sea_thread_registry *registry)
{
    SEA_EACH(listener, registry->listeners)
        if (listener->catch_up)
            listener->catch_up(listener->context);
}

/* A producer may tell of a new program before the kernel tells of the exec. */
static void bring_along(struct sea_thread_registry *registry, struct sea_known_thread *thread,
                        struct sea_known_process *process)
{
    if (thread && thread->life.ended_at == SEA_NEVER && thread->process != process)
        sea_registry_move_thread(registry, thread, process, registry->start_ts);
}

uint32_t sea_registry_register_process(struct sea_thread_registry *registry, const struct sea_process *facts,
                                       int64_t now)
{
    if (!arrlenu(registry->listeners))
        return sea_writer_add_process(registry->writer, facts);
    catch_up(registry);
    const struct sea_registry_listener *late = late_source(registry);
    int64_t earliest = late ? late->earliest_start(late->context, facts->pid, now) : INT64_MIN;
    struct sea_known_process *process = sea_registry_find_process(registry, facts->pid);
    if (!process || process->registered_at || process->life.first_seen_at < earliest)
        process = late ? NULL : sea_registry_add_process(registry, facts->pid, now, false);
    uint32_t upid = process ? process->upid : 0;
    if (upid)
        sea_kernel_describe_process(registry->writer, upid, facts);
    else
        upid = sea_writer_add_process(registry->writer, facts);
    if (process)
        take_process_row(process, upid, now, registry->now);
    else
        sea_pending_ids_add(&registry->pending_pids, (uint32_t)facts->pid,
                            (struct sea_pending_id){ .upid = upid, .earliest = earliest, .alive_at = now });
    if (!late) {
        sea_registry_set_facts(process, facts);
        bring_along(registry, sea_registry_find_thread(registry, facts->pid), process);
    }
    SEA_EACH(listener, registry->listeners)
        if (listener->on_registered)
            listener->on_registered(listener->context, facts->pid);
    return upid;
}

uint32_t sea_registry_register_thread(struct sea_thread_registry *registry, const struct sea_owner *owner,
                                      int32_t ns_tid, const char *name, int64_t alive_at)
{
    catch_up(registry);
    bool is_late = late_source(registry);
    alive_at = SEA_MAX(alive_at, registry->start_ts);
    struct sea_known_thread *thread = sea_registry_find_thread(registry, owner->tid);
    struct sea_known_process *process = sea_registry_find_process(registry, owner->pid);
    if (is_late && thread && (alive_at < thread->life.began_at || alive_at > thread->life.ended_at))
        thread = NULL;
    if (!is_late && owner->tid && process && process->upid == owner->upid) {
        thread = thread ? thread : sea_registry_add_thread(registry, process, owner->tid, sea_now_ns(), false);
        bring_along(registry, thread, process);
    }
    bool is_match = thread && !thread->is_registered && thread->process->upid == owner->upid;
    uint32_t utid = is_match ? thread->owner.utid : 0;
    if (!is_match && thread && thread->row_before_exec.upid == owner->upid) {
        utid = thread->row_before_exec.utid;
        thread->row_before_exec = (struct sea_owner){ 0 };
    }
    if (utid)
        sea_kernel_describe_thread(registry->writer, utid, ns_tid, name ? name : thread->name);
    else
        utid = sea_writer_add_thread(registry->writer, owner, ns_tid, name);
    if (is_match)
        take_thread_row(thread, utid);
    if (is_late) /* even after a match, as that thread may yet turn out to have ended and passed on its tid */
        sea_pending_ids_add(&registry->pending_tids, (uint32_t)owner->tid,
                            (struct sea_pending_id){ owner->upid, utid, INT64_MIN, alive_at });
    return utid;
}

/* A ring may evict the rows of a process that has ended, so its end waits for a late source's last events. */
void sea_registry_end_process(struct sea_thread_registry *registry, uint32_t upid, int64_t now)
{
    if (late_source(registry))
        arrput(registry->pending_ends, ((struct sea_pending_end){ upid, now }));
    else
        sea_writer_end_process(registry->writer, upid);
}

static void end_row(struct sea_thread_registry *registry, uint32_t upid)
{
    for (struct sea_known_process **place = sea_map_first(&registry->processes); place; place = sea_map_next(place)) {
        if ((*place)->upid == upid) {
            (*place)->is_row_open = false;
            return;
        }
    }
    sea_writer_end_process(registry->writer, upid);
}

static void remove_ended(struct sea_thread_registry *registry, int64_t until, int64_t dead_until)
{
    size_t done = 0;
    for (; done < arrlenu(registry->pending_ends) && registry->pending_ends[done].ts <= until; done++)
        end_row(registry, registry->pending_ends[done].upid);
    if (done)
        arrdeln(registry->pending_ends, 0, done);
    for (struct sea_known_thread *thread = sea_map_first(&registry->threads), *next; thread; thread = next) {
        next = sea_map_next(thread);
        if (SEA_MIN(thread->life.ended_at, thread->process->life.ended_at) <= dead_until)
            sea_registry_remove_thread(registry, thread, registry->now);
    }
    for (struct sea_known_process **place = sea_map_first(&registry->processes), **next; place; place = next) {
        next = sea_map_next(place);
        if ((*place)->life.ended_at <= dead_until) {
            release_process(registry, *place);
            sea_map_remove(&registry->processes, place);
        }
    }
    sea_pending_ids_expire(&registry->pending_pids, until);
    sea_pending_ids_expire(&registry->pending_tids, until);
}

void sea_registry_prune(struct sea_thread_registry *registry)
{
    remove_ended(registry, registry->now, registry->now - SEA_KEEP_DEAD_NS);
}

void sea_registry_clear(struct sea_thread_registry *registry, int64_t ts)
{
    registry->now = ts;
    /* A process that outlives the session has not ended. */
    for (struct sea_known_process **place = sea_map_first(&registry->processes); place; place = sea_map_next(place))
        (*place)->is_row_open = true;
    arrfree(registry->pending_ends);
    arrfree(registry->listeners);
    sea_registry_close_kernel(registry, ts);
    remove_ended(registry, SEA_NEVER, SEA_NEVER);
    free(registry->host);
    registry->host = NULL;
}

int64_t sea_registry_end_of(struct sea_thread_registry *registry, const struct sea_owner *thread)
{
    catch_up(registry);
    const struct sea_known_thread *known = sea_registry_find_thread(registry, thread->tid);
    return known && known->owner.utid == thread->utid ? known->life.ended_at : SEA_NEVER;
}

void sea_registry_listen(struct sea_thread_registry *registry, struct sea_registry_listener listener)
{
    arrput(registry->listeners, listener);
}

void sea_registry_leave(struct sea_thread_registry *registry, const void *context, int64_t ts)
{
    for (size_t i = arrlenu(registry->listeners); i--;)
        if (registry->listeners[i].context == context)
            arrdel(registry->listeners, i);
    if (!arrlenu(registry->listeners))
        sea_registry_clear(registry, ts);
}
