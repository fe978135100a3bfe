/* thread_registry.h: which process and thread of the session a pid or a tid stands for. Producers, kernel sources and
 * imported files all tell of threads, in any order, and share one row for each. One thread at a time. */
#pragma once

#include "base/map.h"
#include "storage/write/kernel_writer.h"

#define SEA_NEVER INT64_MAX
/* A producer may tell of a thread this long after its death. */
#define SEA_KEEP_DEAD_NS INT64_C(10000000000)

enum { SEA_RECENT_THREAD_BITS = 14, SEA_COMM_BYTES = 16 };

struct sea_lifetime {
    int64_t began_at;      /* no later than the session's start if the beginning was not seen */
    int64_t first_seen_at; /* when the entry was added */
    int64_t ended_at;      /* or SEA_NEVER */
    bool is_described;     /* an event of its own has told of it, so a beginning is that of another */
};

struct sea_known_process {
    struct sea_lifetime life;
    struct sea_process facts; /* owns its text */
    uint32_t upid;            /* 0 until it needs a row */
    int64_t followed_at;      /* when it came to be inside the session's filter, or SEA_NEVER */
    int64_t registered_at;    /* when a producer told of it, whose facts then count; or 0 */
    bool is_row_open;         /* the row must not be ended when the entry goes */
    unsigned references;      /* by the table and by threads */
    struct sea_track *track;  /* for events of no thread; closed with the entry */
    struct sea_map track_ids; /* for a source's spans and counters; cleared with the entry */
};

struct sea_known_thread {
    struct sea_owner owner;           /* only the tid until it needs a row */
    struct sea_kernel_thread *states; /* its kernel track, from sea_registry_kernel_thread() */
    int64_t last_seen_at;
    bool is_followed;          /* its states are recorded */
    bool is_registered;        /* by a producer, whose name for it then counts */
    char comm[SEA_COMM_BYTES]; /* Linux's name for it, as last seen */
    struct sea_lifetime life;
    struct sea_known_process *process;
    char *name;
    struct sea_owner row_before_exec; /* until a producer registers that row */
    struct sea_track *track;          /* for a source's slices; closed with the entry */
};

/* A source that looks threads up while producers register theirs. Any function may be NULL. */
struct sea_registry_listener {
    void *context;
    /* Before a producer registers anything: reads the events that wait, as they may tell of the same thread. */
    void (*catch_up)(void *context);
    void (*on_registered)(void *context, int32_t pid);
    /* Set by a source whose events come seconds late, when an id may have passed to another. A registered id then waits
     * until the source tells who had it at the time. Returns a time before which the process had not begun. */
    int64_t (*earliest_start)(void *context, int32_t pid, int64_t now);
};

/* The owner sets the first two members and zeroes the rest. */
struct sea_thread_registry {
    struct sea_writer *writer;
    int64_t start_ts;

    int64_t now;      /* how far the sources' events have come; they move it */
    bool follows_all; /* every new process is followed */
    char *host;       /* for processes that name none; freed with the entries */
    struct sea_kernel *kernel;
    struct sea_map processes, threads; /* the latest with each id; processes are pointers */
    struct sea_map pending_pids, pending_tids;
    struct sea_pending_end *pending_ends;
    struct sea_registry_listener *listeners;
    struct sea_known_thread *recent[1 << SEA_RECENT_THREAD_BITS];
};

/* For producers, in place of sea_writer_add_process(), sea_writer_add_thread() and sea_writer_end_process(). While no
 * source listens, the registry keeps nothing of them. `alive_at` tells a thread from others that have had its tid. */
uint32_t sea_registry_register_process(struct sea_thread_registry *registry, const struct sea_process *facts,
                                       int64_t now);
uint32_t sea_registry_register_thread(struct sea_thread_registry *registry, const struct sea_owner *owner,
                                      int32_t ns_tid, const char *name, int64_t alive_at);
void sea_registry_end_process(struct sea_thread_registry *registry, uint32_t upid, int64_t now);
/* When a source saw the thread end, or SEA_NEVER. */
int64_t sea_registry_end_of(struct sea_thread_registry *registry, const struct sea_owner *thread);

/* The rest is for sources and importers. The registry is cleared when its last listener leaves. */
void sea_registry_listen(struct sea_thread_registry *registry, struct sea_registry_listener listener);
void sea_registry_leave(struct sea_thread_registry *registry, const void *context, int64_t ts);
/* Closes every track at `ts` and frees every entry. */
void sea_registry_clear(struct sea_thread_registry *registry, int64_t ts);
/* Frees the entries that ended long ago, and the pending ids that the sources' events have passed. */
void sea_registry_prune(struct sea_thread_registry *registry);

/* Each gives the latest with that id, or NULL. */
struct sea_known_process *sea_registry_find_process(const struct sea_thread_registry *registry, int32_t pid);

static inline struct sea_known_thread **sea_registry_recent(struct sea_thread_registry *registry, int32_t tid)
{
    return &registry->recent[(uint32_t)tid * UINT32_C(2654435761) >> (32 - SEA_RECENT_THREAD_BITS)];
}

static inline struct sea_known_thread *sea_registry_find_thread(struct sea_thread_registry *registry, int32_t tid)
{
    struct sea_known_thread **recent = sea_registry_recent(registry, tid);
    if (*recent && (*recent)->owner.tid == tid)
        return *recent;
    struct sea_known_thread *thread = sea_map_find(&registry->threads, &tid, sizeof(tid));
    return thread ? *recent = thread : NULL;
}

/* Each replaces the entry with that id, and adds no row. `begins`: `ts` is its beginning, not only its first sight. */
struct sea_known_process *sea_registry_add_process(struct sea_thread_registry *registry, int32_t pid, int64_t ts,
                                                   bool begins);
struct sea_known_thread *sea_registry_add_thread(struct sea_thread_registry *registry,
                                                 struct sea_known_process *process, int32_t tid, int64_t ts,
                                                 bool begins);
/* Finds or adds. A pid below 1 stands for a process that is not known, and gets no row. */
struct sea_known_process *sea_registry_process(struct sea_thread_registry *registry, int32_t pid);
/* Adds entries for a thread that has its rows already. */
struct sea_known_thread *sea_registry_add_owner(struct sea_thread_registry *registry, const struct sea_owner *owner);
void sea_registry_remove_thread(struct sea_thread_registry *registry, struct sea_known_thread *thread, int64_t ts);

/* Replaces the process's facts with a copy, and leaves its row as it is. */
void sea_registry_set_facts(struct sea_known_process *process, const struct sea_process *facts);
/* Does nothing to a thread that a producer has named. */
void sea_registry_name_thread(struct sea_thread_registry *registry, struct sea_known_thread *thread, const char *name);
/* From `ts` on the thread has a new row in another process, as after an exec. */
void sea_registry_move_thread(struct sea_thread_registry *registry, struct sea_known_thread *thread,
                              struct sea_known_process *process, int64_t ts);
/* Gives a thread whose process was not known to that process. Call sea_kernel_finish_adoptions() at the end. */
void sea_registry_adopt_thread(struct sea_thread_registry *registry, struct sea_known_thread *thread,
                               struct sea_known_process *process);
/* Closes its kernel track. The entry stays for a while, for events that follow its death. */
void sea_registry_end_thread(struct sea_thread_registry *registry, struct sea_known_thread *thread, int64_t ts);

/* Each adds the rows that are missing. */
struct sea_owner sea_registry_process_owner(struct sea_thread_registry *registry, struct sea_known_process *process);
const struct sea_owner *sea_registry_thread_owner(struct sea_thread_registry *registry,
                                                  struct sea_known_thread *thread);
struct sea_kernel_thread *sea_registry_kernel_thread(struct sea_thread_registry *registry,
                                                     struct sea_known_thread *thread);

/* The session's one kernel writer, opened on first use. */
struct sea_kernel *sea_registry_kernel(struct sea_thread_registry *registry);
/* Closes every kernel track, and returns as sea_kernel_close() does. */
uint64_t sea_registry_close_kernel(struct sea_thread_registry *registry, int64_t ts);

static inline bool sea_process_is_followed(const struct sea_known_process *process)
{
    return process->followed_at != SEA_NEVER;
}
