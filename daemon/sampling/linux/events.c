#include "daemon/sampling/linux/events.h"

#include "base/memory.h"
#include "daemon/sampling/access/linux/open.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <unistd.h>

enum {
    MAX_RING_BYTES = 4 << 20,
    USUAL_RING_BYTES = 512 << 10, /* which any user may have on each CPU */
    MIN_RING_BYTES = 64 << 10,
    MAX_BYTES_IN_ALL = 64 << 20,
    /* A sample takes the whole size of the stack's copy in the ring. That size is chosen for a ring to last this long.
     */
    RING_MS = 64,
    MIN_STACK_COPY_BYTES = 16 << 10,
};

static struct sea_open_request request_for(const struct sea_perf_events *events, enum sea_open_kind kind, int32_t tid,
                                           int cpu)
{
    size_t stack_bytes = SEA_MAX(events->ring_bytes * 1000 / RING_MS / events->hz, MIN_STACK_COPY_BYTES);
    stack_bytes = kind == SEA_OPEN_SWITCHES ? MIN_STACK_COPY_BYTES : stack_bytes;
    stack_bytes = SEA_MIN(SEA_MIN(stack_bytes, events->ring_bytes / 8), SEA_MAX_STACK_COPY_BYTES);
    return (struct sea_open_request){ .kind = kind,
                                      .uid = kind == SEA_OPEN_RING ? SEA_ANY_USER : events->uid,
                                      .id = tid,
                                      .event = { .cpu = cpu,
                                                 .flags = events->with_kernel ? SEA_OPEN_WITH_KERNEL : 0,
                                                 .hz = events->hz,
                                                 .stack_bytes = (uint32_t)stack_bytes / 8 * 8,
                                                 .wake_bytes = (uint32_t)events->ring_bytes / 4 } };
}

static void close_rings(struct sea_perf_events *events)
{
    SEA_EACH(ring, events->rings)
        close(ring->fd);
    arrfree(events->rings);
}

/* The rings belong to events of the daemon's own thread, so they stay when sampled threads end. */
static int open_rings(struct sea_perf_events *events, int cpus, int count)
{
    for (int i = 0; i < count; i++) {
        int cpu = i % cpus;
        struct sea_open_request request = request_for(events, SEA_OPEN_RING, getpid(), cpu);
        int fd = sea_open(&request);
        if (fd == -ENODEV) /* the CPU is offline */
            continue;
        if (fd < 0)
            return fd;
        arrput(events->rings, ((struct sea_perf_ring){ fd, cpu, i >= cpus }));
    }
    return events->rings ? 0 : -ENODEV;
}

/* By this process's own limit or privilege, which the helper inherits. Without access, no page is touched. */
static bool may_lock(size_t bytes)
{
    void *memory = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED, -1, 0);
    return memory != MAP_FAILED && munmap(memory, bytes) == 0;
}

/* Beyond that, rings have an allowance that is shared with the user's other profilers, so only trying tells what is
 * left. That takes a millisecond for each. */
static int try_rings(struct sea_perf_events *events, int cpus, int count)
{
    size_t bytes = (size_t)getpagesize() + events->ring_bytes;
    if (may_lock(bytes * (size_t)count))
        return 0;
    void **mappings = NULL;
    int rc = open_rings(events, cpus, count);
    for (size_t i = 0; rc == 0 && i < arrlenu(events->rings); i++) {
        void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, events->rings[i].fd, 0);
        if (memory == MAP_FAILED)
            rc = -ENOMEM;
        else
            arrput(mappings, memory);
    }
    SEA_EACH(memory, mappings)
        munmap(*memory, bytes);
    arrfree(mappings);
    close_rings(events); /* mapping one again would wait for an RCU grace period */
    return rc;
}

/* Finds the first way that works: by the daemon itself before the opener, and with the kernel before without. */
static int choose_rights(struct sea_perf_events *events)
{
    bool wants_kernel = events->with_kernel;
    int fd = -1;
    for (int way = 0; way < 4 && fd < 0; way++) {
        events->is_by_opener = way >= 2;
        events->with_kernel = wants_kernel && way % 2 == 0;
        struct sea_open_request request = request_for(events, SEA_OPEN_RING, getpid(), -1);
        fd = (events->is_by_opener ? sea_open : sea_open_here)(&request);
    }
    return fd < 0 ? fd : close(fd);
}

int sea_perf_events_open(struct sea_perf_events *events)
{
    int cpus = get_nprocs_conf(), rc = choose_rights(events);
    if (rc < 0)
        return rc;
    int count = events->with_switches && events->with_kernel ? 2 * cpus : cpus;
    events->ring_bytes = MAX_RING_BYTES;
    while (events->ring_bytes > USUAL_RING_BYTES && events->ring_bytes * (size_t)count > MAX_BYTES_IN_ALL)
        events->ring_bytes /= 2;
    while ((rc = try_rings(events, cpus, count)) == -ENOMEM && events->ring_bytes > MIN_RING_BYTES)
        events->ring_bytes /= 2;
    return rc < 0 ? rc : open_rings(events, cpus, count);
}

static int add_event(struct sea_perf_events *events, const struct sea_perf_ring *ring, struct sea_open_request request,
                     bool from_exec)
{
    request.event.flags |= from_exec ? SEA_OPEN_FROM_EXEC : 0;
    int fd = sea_open(&request);
    if (fd < 0)
        return fd;
    arrput(events->fds, ((struct sea_perf_output){ fd, ring->fd, ring->is_for_switches }));
    bool has_failed = (events->is_connected && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) < 0) ||
                      (!from_exec && ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) < 0);
    return has_failed ? -errno : 0;
}

/* An event that children inherit can have a ring only if it is for one CPU. */
int sea_perf_events_attach(struct sea_perf_events *events, int32_t tid, bool from_exec)
{
    size_t before = arrlenu(events->fds);
    int rc = 0;
    SEA_EACH(ring, events->rings) {
        enum sea_open_kind kind = ring->is_for_switches ? SEA_OPEN_SWITCHES : SEA_OPEN_TIMER;
        if (rc == 0)
            rc = add_event(events, ring, request_for(events, kind, tid, ring->cpu), from_exec);
    }
    while (rc < 0 && arrlenu(events->fds) > before)
        close(arrpop(events->fds).fd);
    return rc;
}

void sea_perf_events_connect(struct sea_perf_events *events)
{
    SEA_EACH(event, events->fds) {
        ioctl(event->fd, PERF_EVENT_IOC_SET_OUTPUT, event->ring_fd); /* it fails for a thread that has ended */
        event->has_hung_up = false;
    }
    events->is_connected = true;
}

static void close_event(struct sea_perf_events *events, struct sea_perf_output event)
{
    uint64_t count_and_lost[2];
    if (read(event.fd, count_and_lost, sizeof(count_and_lost)) == sizeof(count_and_lost))
        *(event.is_for_switches ? &events->lost_switches : &events->lost_samples) += count_and_lost[1];
    close(event.fd);
}

/* An event without a ring hangs up too. By the next call it is known whether the helper has died and taken the rings.
 */
void sea_perf_events_prune(struct sea_perf_events *events)
{
    for (size_t i = arrlenu(events->fds); events->is_connected && i--;) {
        struct pollfd event = { events->fds[i].fd };
        bool had_hung_up = events->fds[i].has_hung_up;
        events->fds[i].has_hung_up = poll(&event, 1, 0) > 0 && event.revents & POLLHUP;
        if (had_hung_up && events->fds[i].has_hung_up) {
            close_event(events, events->fds[i]);
            arrdelswap(events->fds, i);
        }
    }
}

void sea_perf_events_stop(struct sea_perf_events *events)
{
    SEA_EACH(event, events->fds)
        ioctl(event->fd, PERF_EVENT_IOC_DISABLE, 0);
    SEA_EACH(event, events->fds)
        close_event(events, *event);
    arrfree(events->fds);
}

void sea_perf_events_close(struct sea_perf_events *events)
{
    sea_perf_events_stop(events);
    close_rings(events);
}
