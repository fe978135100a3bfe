#include "daemon/sampling/linux/method.h"

#include "base/memory.h"
#include "base/os.h"
#include "base/units.h"
#include "daemon/kernel/linux/proc.h"
#include "daemon/sampling/access/linux/open.h"
#include "proto/timer.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { THREAD_LISTINGS = 4, MAX_STATUS_BYTES = 16 << 10 };

/* A CPU without a tick counts user time exactly, so the timer could expire during a system call and interrupt it. */
static bool are_timers_harmless(void)
{
    char *tickless = sea_read_file("/sys/devices/system/cpu/nohz_full", MAX_STATUS_BYTES, NULL);
    bool has_any = tickless && strpbrk(tickless, "0123456789");
    free(tickless);
    return !has_any;
}

static long count_seccomp_filters(void)
{
    static const char key[] = "\nSeccomp_filters:";
    char *status = sea_read_file("/proc/self/status", MAX_STATUS_BYTES, NULL);
    const char *line = status ? strstr(status, key) : NULL;
    long count = line ? strtol(line + strlen(key), NULL, 10) : 0;
    free(status);
    return count;
}

/* The socket is abstract, so a child that changes its user or its root still reaches it. */
static bool listen_for_timers(struct sea_sampling_method *method)
{
    uint64_t secret = 0;
    uv_random(NULL, NULL, &secret, sizeof(secret), 0, NULL);
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    int length = snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "seatrace-%" PRIx64, secret);
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return false;
    if (bind(fd, (struct sockaddr *)&address,
             (socklen_t)offsetof(struct sockaddr_un, sun_path) + 1 + (socklen_t)length) < 0 ||
        listen(fd, SOMAXCONN) < 0) {
        close(fd);
        return false;
    }
    method->timer_socket = fd;
    method->timer_setting = sea_asprintf("%" PRId64 ",%ld,%s", SEA_NS_PER_SECOND / method->events.hz,
                                         count_seccomp_filters(), address.sun_path + 1);
    return true;
}

static int try_event(const struct sea_sampling_method *method, int32_t id)
{
    int fd = sea_open(&(struct sea_open_request){ .kind = SEA_OPEN_RING,
                                                  .uid = method->events.uid,
                                                  .id = id,
                                                  .event = { .cpu = method->events.rings->cpu, .hz = 1 } });
    return fd < 0 ? fd : close(fd);
}

int sea_sampling_method_choose(struct sea_sampling_method *method, struct sea_error *error)
{
    bool is_for_command = method->scope == SEA_CALLERS_CHILDREN;
    int rc = sea_perf_events_open(&method->events);
    if (rc == 0 && is_for_command)
        rc = sea_perf_events_attach(&method->events, method->caller, true);
    if (rc < 0) {
        sea_perf_events_close(&method->events);
        if (is_for_command && method->may_use_timer && are_timers_harmless() && listen_for_timers(method))
            return 0;
        return rc == -ENOMEM
                   ? sea_fail(error, "cannot sample: the limit on locked memory is used up; raise it with "
                                     "'ulimit -l', or stop another profiler")
                   : sea_fail(error,
                              "cannot sample: perf events are denied (%s); have root run 'systemctl enable "
                              "--now seatrace-opener.socket'%s",
                              strerror(-rc), is_for_command ? "" : ", or start the program with 'seactl record'");
    }
    if (method->scope == SEA_WHOLE_SYSTEM && try_event(method, -1) < 0)
        method->scope = SEA_FILTERED;
    for (size_t i = 0; method->scope == SEA_FILTERED && i < method->options->n_pids; i++)
        if (try_event(method, method->options->pids[i]) < 0)
            return sea_fail(error,
                            "you may not sample process %d, which is another user's or has privileges; have root "
                            "or the group seatrace do it",
                            method->options->pids[i]);
    return 0;
}

void sea_sampling_method_release(struct sea_sampling_method *method)
{
    sea_perf_events_close(&method->events);
    if (method->timer_socket)
        close(method->timer_socket);
    free(method->timer_setting);
    sea_search_release(&method->search);
}

void sea_sampling_method_describe(const struct sea_sampling_method *method, struct sea_writer *writer)
{
    const struct sea_perf_events *events = &method->events;
    const char *name = method->timer_socket   ? "cpu_timer"
                       : events->is_by_opener ? "perf_events_by_service"
                                              : "perf_events";
    const char *unseen =
        method->timer_socket
            ? "thread states, the kernel's functions, whose time is shown as [kernel], time before a program's "
              "libraries are loaded, and programs that are static, set-user-ID or sandboxed; it samples at most once "
              "in each tick of the kernel"
        : events->with_kernel ? "code that runs with interrupts off"
                              : "the kernel's functions, whose time is shown as [kernel], and set-user-ID programs";
    sea_writer_set_meta(writer, "sample_method", sea_text(name));
    sea_writer_set_meta(writer, "sample_hz", sea_int(events->hz));
    sea_writer_set_meta(writer, "sample_unseen", sea_text(unseen));
}

/* A thread may start another between our listing it and attaching to it, so we list again. */
static int attach_process(struct sea_perf_events *events, int32_t pid)
{
    struct sea_map done = { 0 };
    int32_t *tids = NULL;
    int rc = 0;
    for (size_t i = 0, known = SIZE_MAX; rc == 0 && i < THREAD_LISTINGS && known != sea_map_count(&done); i++) {
        known = sea_map_count(&done);
        sea_array_clear(tids);
        sea_proc_list_threads(pid, &tids);
        SEA_EACH(tid, tids) {
            if (rc < 0 || sea_map_find(&done, tid, sizeof(*tid)))
                continue;
            sea_map_add(&done, tid, sizeof(*tid), 0);
            rc = sea_perf_events_attach(events, *tid, false);
            rc = rc == -ESRCH ? 0 : rc;
        }
    }
    sea_map_clear(&done);
    arrfree(tids);
    return rc;
}

static void note_refusal(struct sea_sampled_threads *threads, int32_t pid, int rc)
{
    int64_t now = sea_now_ns();
    struct sea_owner owner = sea_sampled_process_owner(threads, &(struct sea_sampling_event){ now, pid, pid });
    sea_writer_add_loss(threads->sink->writer, &owner, now, now, SEA_UNKNOWN_COUNT,
                        rc == -EMFILE ? "too_many_threads" : "sampling_refused");
}

/* Children inherit events, and the daemon does not sample itself or its helpers. */
static bool is_covered(void *context, int32_t pid)
{
    return pid == getpid() || sea_sampled_threads_has_process(context, pid);
}

static void attach_to_system(struct sea_sampling_method *method, struct sea_sampled_threads *threads)
{
    int rc = sea_perf_events_attach(&method->events, -1, false);
    if (rc < 0)
        note_refusal(threads, 0, rc);
}

void sea_sampling_method_attach(struct sea_sampling_method *method, struct sea_sampled_threads *threads)
{
    if (method->scope == SEA_WHOLE_SYSTEM && !method->search.round++)
        attach_to_system(method, threads);
    if (method->scope != SEA_FILTERED)
        return;
    int32_t *pids = sea_search_processes(&method->search, &threads->sink->filter, is_covered, threads);
    SEA_EACH(pid, pids) {
        if (sea_process_parent(*pid, (char[SEA_TASK_NAME_BYTES]){ 0 }) == getpid())
            continue;
        int rc = attach_process(&method->events, *pid);
        if (rc < 0)
            note_refusal(threads, *pid, rc);
        else
            sea_sampled_threads_follow(threads, *pid);
    }
    arrfree(pids);
}
