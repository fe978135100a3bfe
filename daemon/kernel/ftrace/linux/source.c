/* A session's ftrace instance, from its creation to its removal. */
#include "daemon/kernel/source.h"

#include "base/memory.h"
#include "base/os.h"
#include "base/units.h"
#include "daemon/kernel/common.h"
#include "daemon/kernel/ftrace/linux/pages.h"
#include "daemon/kernel/ftrace/linux/path_probe.h"
#include "daemon/kernel/ftrace/linux/selection.h"
#include "daemon/kernel/linux/proc.h"
#include "daemon/kernel/linux/search.h"
#include "daemon/sampling/access/linux/open.h"
#include "formats/elf/linux/kallsyms.h"
#include "formats/ftrace/linux/decoder.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SEARCH_EVERY_MS = 100,
    PRUNE_EVERY_MS = 5000,
    UNSETTLED_NS = 100000, /* a CPU may still be writing a record with a time this recent */
    THREAD_LISTINGS = 4,
};

struct sea_kernel_source {
    const Sea__Ctl__Start *options;
    enum sea_kernel_scope scope;
    struct sea_peer caller;
    struct tracefs_instance *instance;
    struct sea_pages *pages;
    struct sea_decoder *decoder;
    struct sea_kallsyms *functions;
    struct sea_syscalls calls;
    struct sea_sink *sink; /* from the start to the stop */
    struct sea_tasks tasks;
    struct sea_search search;
    bool may_read;
    int64_t read_at, search_at, prune_at;
    struct sea_kernel_counts counts;
};

static int create(const struct sea_source_setup *setup, void **out, struct sea_error *error)
{
    const Sea__Ctl__Start *options = setup->options;
    if (!options->n_kernel)
        return 0;
    if (setup->is_restricted)
        return sea_fail(error, "only root and the group seatrace may record the kernel; run 'sudo usermod -aG seatrace "
                               "$USER' and log in again, or record without --kernel");
    if (sea_kernel_check(error) < 0)
        return -1;
    struct sea_kernel_source *source = *out = SEA_NEW(struct sea_kernel_source);
    source->options = options;
    source->scope = sea_kernel_scope_of(options);
    source->caller.exit_fd = -1;
    if (source->scope == SEA_CALLERS_CHILDREN) {
        source->caller.process.pid = setup->owner->process.pid;
        source->caller.exit_fd = (int)syscall(SYS_pidfd_open, setup->owner->process.pid, 0);
    }
    source->decoder = sea_decoder_new(&source->tasks, source->caller.process.pid);
    sea_decoder_pair_calls(source->decoder, &source->calls);
    return 0;
}

static void on_overrun(void *context, const struct sea_overrun *overrun)
{
    struct sea_kernel_source *source = context;
    source->counts.ledger.dropped += overrun->events;
    sea_syscalls_forget(&source->calls, overrun->ts);
    sea_decoder_forget_paths(source->decoder);
    sea_kernel_lose(source->sink->threads.kernel, overrun->ts, overrun->end_ts, overrun->cpu, overrun->events);
}

static int enable_events(struct sea_kernel_source *source, struct sea_error *error)
{
    char *list = sea_available_events(), **available = NULL;
    for (char *rest = list, *line; list && (line = strtok_r(rest, "\n", &rest));)
        if (strchr(line, ':') && strcmp(line, SEA_PATH_EVENT) != 0)
            arrput(available, line);
    struct sea_choice *chosen = NULL;
    int rc = sea_select_events(source->options->kernel, source->options->n_kernel, available, &chosen, error);
    for (size_t i = 0; rc == 0 && i < arrlenu(chosen); i++) {
        const char *name = chosen[i].name;
        int system_bytes = (int)strcspn(name, ":");
        char *file = sea_asprintf("events/%.*s/%s/enable", system_bytes, name, name + system_bytes + 1);
        char *format_file = sea_asprintf("events/%.*s/%s/format", system_bytes, name, name + system_bytes + 1);
        char *format = tracefs_instance_file_read(source->instance, format_file, NULL);
        if (sea_decoder_learn(source->decoder, name, format, chosen[i].is_stored, error) < 0 ||
            sea_instance_set(source->instance, file, "1", error) < 0)
            rc = -1;
        free(format);
        free(format_file);
        free(file);
    }
    arrfree(chosen);
    arrfree(available);
    free(list);
    return rc;
}

static int enable_paths(struct sea_kernel_source *source, struct sea_error *error)
{
    if (!sea_decoder_wants_paths(source->decoder))
        return 0;
    char *format = sea_enable_path_probe(source->instance);
    int rc = format ? sea_decoder_learn(source->decoder, SEA_PATH_EVENT, format, false, error) : 0;
    free(format);
    return rc;
}

static int limit_to_caller(const struct sea_kernel_source *source, struct sea_error *error)
{
    int32_t *tids = NULL;
    arrput(tids, source->caller.process.pid);
    int rc = sea_instance_add_threads(source->instance, tids, error);
    arrfree(tids);
    return rc;
}

static const char *name_function(void *functions, uint64_t address)
{
    struct sea_code_description found;
    sea_kallsyms_describe(functions, address, &found);
    return found.places[0].function;
}

static void read_function_names(struct sea_kernel_source *source)
{
    int fd = sea_open(&(struct sea_open_request){ .kind = SEA_OPEN_KALLSYMS, .uid = SEA_ANY_USER });
    if (fd >= 0 && (source->functions = sea_kallsyms_read(fd)))
        sea_decoder_name_functions(source->decoder, name_function, source->functions);
}

static int prepare(void *context, struct sea_error *error)
{
    struct sea_kernel_source *source = context;
    static pthread_mutex_t parser = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&parser);
    bool has_failed = sea_instance_create(source->options->buffer_bytes, &source->instance, error) < 0 ||
                      sea_pages_open(source->instance, on_overrun, source, &source->pages, error) < 0 ||
                      (source->scope == SEA_CALLERS_CHILDREN && limit_to_caller(source, error) < 0) ||
                      enable_events(source, error) < 0 || enable_paths(source, error) < 0;
    pthread_mutex_unlock(&parser);
    if (!has_failed && sea_decoder_wants_names(source->decoder))
        read_function_names(source);
    return has_failed ? -1 : 0;
}

static void note_refusal(struct sea_kernel_source *source, const struct sea_error *error)
{
    int64_t now = sea_now_ns();
    sea_log("%s", error->text);
    sea_writer_add_loss(source->sink->writer, &(struct sea_owner){ 0 }, now, now, SEA_UNKNOWN_COUNT, "kernel_refused");
}

/* A thread may start another between our listing it and the kernel following it, so we list again. */
static int add_threads(struct sea_kernel_source *source, const int32_t *pids, struct sea_error *error)
{
    struct sea_map added = { 0 };
    int32_t *listed = NULL, *fresh = NULL;
    int rc = 0;
    for (int i = 0; rc == 0 && i < THREAD_LISTINGS && (i == 0 || arrlenu(fresh)); i++) {
        sea_array_clear(listed);
        sea_array_clear(fresh);
        SEA_EACH(pid, pids)
            sea_proc_list_threads(*pid, &listed);
        SEA_EACH(tid, listed) {
            if (!sea_map_find(&added, tid, sizeof(*tid))) {
                sea_map_add(&added, tid, sizeof(*tid), 0);
                arrput(fresh, *tid);
            }
        }
        if (arrlenu(fresh))
            rc = sea_instance_add_threads(source->instance, fresh, error);
    }
    /* An instance with no thread listed would record them all, so it stays off until it has one. */
    if (rc == 0 && sea_map_count(&added))
        rc = sea_instance_set(source->instance, "tracing_on", "1", error);
    sea_map_clear(&added);
    arrfree(listed);
    arrfree(fresh);
    return rc;
}

/* Frees the array. */
static void follow(struct sea_kernel_source *source, int32_t *pids)
{
    struct sea_error error;
    if (add_threads(source, pids, &error) < 0) {
        note_refusal(source, &error);
    } else {
        int64_t now = sea_now_ns();
        SEA_EACH(pid, pids)
            sea_proc_follow_process(&source->tasks, *pid, now);
    }
    arrfree(pids);
}

/* Returns whether it got as far as `ts`. */
static bool read_until(struct sea_kernel_source *source, int64_t ts, size_t budget)
{
    struct sea_raw_record record;
    uint64_t unreadable = 0;
    sea_pages_begin(source->pages, ts);
    for (; budget && sea_pages_next(source->pages, &record); budget--)
        unreadable += !sea_decoder_take(source->decoder, &record);
    source->counts.ledger.filtered += unreadable;
    if (unreadable)
        sea_writer_add_diagnostic(source->sink->writer, 0, "kernel_record_unknown", unreadable);
    return budget > 0;
}

static void catch_up(void *context)
{
    struct sea_kernel_source *source = context;
    if (source->may_read)
        read_until(source, sea_now_ns() - UNSETTLED_NS, SIZE_MAX);
}

static bool is_followed(void *threads, int32_t pid)
{
    const struct sea_known_thread *leader = sea_registry_find_thread(threads, pid);
    return leader && leader->is_followed;
}

static void search(struct sea_kernel_source *source)
{
    follow(source, sea_search_processes(&source->search, &source->sink->filter, is_followed, &source->sink->threads));
}

static void on_registered(void *context, int32_t pid)
{
    struct sea_kernel_source *source = context;
    if (source->scope == SEA_WHOLE_SYSTEM) {
        sea_proc_follow_process(&source->tasks, pid, source->tasks.start_ts);
    } else if (source->scope == SEA_FILTERED && !is_followed(&source->sink->threads, pid)) {
        int32_t *pids = NULL;
        arrput(pids, pid);
        follow(source, pids);
    }
}

static void start(void *context, struct sea_sink *sink)
{
    struct sea_kernel_source *source = context;
    struct sea_tasks *tasks = &source->tasks;
    source->sink = sink;
    *tasks = (struct sea_tasks){ &sink->threads, sea_proc_lookup, .follows_all = source->scope == SEA_WHOLE_SYSTEM };
    sea_registry_kernel(&sink->threads);
    sea_registry_listen(&sink->threads,
                        (struct sea_registry_listener){ source, .catch_up = catch_up, .on_registered = on_registered });
    source->may_read = true;
    sea_pages_start(source->pages, sink->start_ts);
    struct sea_error error;
    if (source->scope != SEA_FILTERED && sea_instance_set(source->instance, "tracing_on", "1", &error) < 0)
        note_refusal(source, &error);
    tasks->start_ts = sea_now_ns();

    int32_t *pids = NULL;
    if (source->scope == SEA_FILTERED)
        search(source);
    else if (source->scope == SEA_CALLERS_CHILDREN) /* it may be gone by the time we read of its child */
        sea_tasks_get(tasks, source->caller.process.pid, tasks->start_ts, true);
    else
        sea_proc_list_processes(&pids);
    SEA_EACH(pid, pids)
        sea_proc_follow_process(tasks, *pid, tasks->start_ts);
    arrfree(pids);
}

static const char *poll_events(void *context, bool may_read)
{
    struct sea_kernel_source *source = context;
    source->may_read = may_read;
    int64_t now = sea_now_ns();
    if (now < source->read_at)
        return NULL;
    if (!may_read || read_until(source, now - UNSETTLED_NS, SEA_KERNEL_RECORDS_PER_POLL))
        source->read_at = now + SEA_KERNEL_READ_EVERY_MS * SEA_NS_PER_MS;
    if (source->scope == SEA_FILTERED && now >= source->search_at) {
        source->search_at = now + SEARCH_EVERY_MS * SEA_NS_PER_MS;
        search(source);
    }
    if (may_read && now >= source->prune_at) {
        source->prune_at = now + PRUNE_EVERY_MS * SEA_NS_PER_MS;
        sea_tasks_prune(&source->tasks, now);
    }
    bool is_orphan = source->scope == SEA_CALLERS_CHILDREN && !sea_peer_is_alive(&source->caller);
    return is_orphan ? SEA_KERNEL_CALLER_ENDED : NULL;
}

static int64_t next_poll_ts(const void *context)
{
    const struct sea_kernel_source *source = context;
    return source->read_at;
}

static void flush(void *context, int64_t commit_ts)
{
    struct sea_kernel_source *source = context;
    (void)commit_ts;
    if (!source->sink)
        return;
    catch_up(source);
    sea_kernel_write_ledger(&source->counts, source->sink,
                            source->calls.stored + sea_kernel_stored(source->sink->threads.kernel));
}

static void stop(void *context, const char *loss_reason)
{
    struct sea_kernel_source *source = context;
    (void)loss_reason;
    int64_t ts = sea_now_ns();
    sea_instance_set(source->instance, "tracing_on", "0", &(struct sea_error){ 0 });
    read_until(source, ts, SIZE_MAX);
    sea_pages_finish(source->pages, ts);
    sea_syscalls_close(&source->calls, ts);
    sea_kernel_write_ledger(&source->counts, source->sink,
                            source->calls.stored + sea_registry_close_kernel(&source->sink->threads, ts));
    sea_registry_leave(&source->sink->threads, source, ts);
    source->sink = NULL;
}

static void free_source(void *context)
{
    struct sea_kernel_source *source = context;
    sea_pages_close(source->pages);
    sea_instance_remove(source->instance);
    sea_decoder_free(source->decoder);
    sea_kallsyms_free(source->functions);
    sea_search_release(&source->search);
    sea_peer_release(&source->caller);
    free(source);
}

const struct sea_source_ops sea_kernel_source_ops = {
    .create = create,
    .prepare = prepare,
    .start = start,
    .poll = poll_events,
    .next_poll_ts = next_poll_ts,
    .flush = flush,
    .stop = stop,
    .free = free_source,
};
