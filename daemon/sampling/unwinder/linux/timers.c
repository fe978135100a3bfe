#include "daemon/sampling/unwinder/linux/timers.h"

#include "base/memory.h"
#include "base/os.h"
#include "base/units.h"
#include "daemon/helpers/linux/message.h"
#include "daemon/sampling/unwinder/linux/callers.h"
#include "daemon/sampling/unwinder/linux/output.h"
#include "proto/timer.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_WEIGHT_NS (UINT64_C(3600) * SEA_NS_PER_SECOND)

struct process {
    int32_t pid;
    struct sea_timer_region *region_untrusted;
    size_t slot_count;
    uint32_t flags;   /* of its events */
    uint32_t unloads; /* of the mappings that are known */
    bool is_announced;
    int64_t read_at;
    uint64_t lost, missed_threads;
    struct sea_map names; /* by tid */
};

/* A copy of what the order of a batch depends on. */
struct ready_slot {
    int64_t ts;
    struct sea_timer_weights weights;
    bool is_maps;
    uint32_t unloads, index;
};

static struct sea_map processes;
static int *connections; /* that have not sent their memory yet */

static size_t bytes_of(size_t slot_count)
{
    return sizeof(struct sea_timer_region) + slot_count * sizeof(struct sea_timer_slot);
}

static void take_maps(struct process *process, const struct ready_slot *ready)
{
    static char text[SEA_TIMER_DATA_BYTES + 1];
    const struct sea_timer_slot *slot = &process->region_untrusted->slots[ready->index];
    size_t bytes = __atomic_load_n(&slot->bytes, __ATOMIC_RELAXED);
    bytes = SEA_MIN(bytes, sizeof(slot->data));
    memcpy(text, slot->data, bytes);
    text[bytes] = '\0';
    sea_processes_read_maps(&sea_sampled_processes, process->pid, text);
    process->unloads = ready->unloads;
}

static void take_sample(struct process *process, const struct ready_slot *ready, struct sea_sampling_event event)
{
    static struct sea_code_frame frames[SEA_MAX_SAMPLE_FRAMES];
    const struct sea_timer_slot *slot = &process->region_untrusted->slots[ready->index];
    size_t bytes = __atomic_load_n(&slot->bytes, __ATOMIC_RELAXED);
    struct sea_thread_state state = { SEA_OWN_MACHINE, slot->pc, .stack = slot->data,
                                      .stack_bytes = SEA_MIN(bytes, sizeof(slot->data)) };
    memcpy(state.registers, slot->registers, sizeof(state.registers));
    state.stack_address = state.registers[sea_sp_register(state.machine)];
    bool is_cut;
    sea_trust_mappings(process->pid, false); /* nothing tells of a dlopen() */
    size_t count = sea_unwind_sample(process->pid, event.tid, &state, frames, SEA_COUNT(frames), &is_cut);
    event.value = SEA_MIN(ready->weights.sample_ns, MAX_WEIGHT_NS);
    event.flags |= is_cut ? SEA_SAMPLING_IS_CUT : 0;
    sea_emit(SEA_SAMPLING_SAMPLE, event, frames, count * sizeof(*frames));
}

static void take_frameless(struct sea_sampling_event event, uint64_t weight_ns, uint32_t flags)
{
    event.value = SEA_MIN(weight_ns, MAX_WEIGHT_NS);
    event.flags |= flags;
    if (weight_ns)
        sea_emit(SEA_SAMPLING_SAMPLE, event, NULL, 0);
}

static struct sea_sampling_event name_thread(struct process *process, const struct ready_slot *ready)
{
    const struct sea_timer_slot *slot = &process->region_untrusted->slots[ready->index];
    struct sea_sampling_event event = { ready->ts, process->pid, slot->tid, .flags = process->flags };
    char name[sizeof(slot->name) + 1] = "";
    memcpy(name, slot->name, sizeof(slot->name));
    if (!process->is_announced)
        sea_emit_name(SEA_SAMPLING_EXEC, (struct sea_sampling_event){ ready->ts, process->pid, process->pid }, name);
    process->is_announced = true;
    char *known = sea_map_find_or_add(&process->names, &event.tid, sizeof(event.tid), sizeof(name));
    if (*name && strcmp(known, name) != 0)
        sea_emit_name(SEA_SAMPLING_RENAME, event, memcpy(known, name, sizeof(name)));
    return event;
}

/* The maps that a process writes before a dlclose() or its exit serve the samples before them. */
static int compare_slots(const void *first, const void *second)
{
    const struct ready_slot *a = first, *b = second;
    if (a->unloads != b->unloads)
        return a->unloads < b->unloads ? -1 : 1;
    if (a->is_maps != b->is_maps)
        return a->is_maps ? -1 : 1;
    return (a->ts > b->ts) - (a->ts < b->ts);
}

static void count_losses(struct process *process, int64_t now)
{
    uint64_t lost = process->region_untrusted->lost, missed = process->region_untrusted->missed_threads;
    struct sea_sampling_event event = { process->read_at, process->pid, process->pid,
                                        (uint32_t)(lost - process->lost) };
    if (event.value) {
        sea_emit(SEA_SAMPLING_LOST, event, &now, sizeof(now));
        sea_callers_forget();
    }
    if ((event.value = (uint32_t)(missed - process->missed_threads)))
        sea_emit(SEA_SAMPLING_MISSED, event, NULL, 0);
    process->lost = lost;
    process->missed_threads = missed;
    process->read_at = now;
}

static void read_region(struct process *process, int64_t start_ts)
{
    struct sea_timer_region *region = process->region_untrusted;
    struct ready_slot batch[SEA_TIMER_MAX_SLOTS];
    size_t count = 0;
    for (uint32_t i = 0; i < process->slot_count; i++) {
        /* Pairs with the release store in publish(), which protects the slot's contents. */
        const struct sea_timer_slot *slot = &region->slots[i];
        if (atomic_load_explicit(&region->states[i], memory_order_acquire) == SEA_SLOT_READY)
            batch[count++] = (struct ready_slot){ slot->ts, slot->weights, slot->is_maps != 0, slot->unloads, i };
    }
    qsort(batch, count, sizeof(*batch), compare_slots);
    int64_t now = sea_now_ns();
    for (struct ready_slot *ready = batch; ready < batch + count; ready++) {
        ready->ts = SEA_MAX(SEA_MIN(ready->ts, now), start_ts); /* it may be in another time namespace */
        struct sea_sampling_event event = name_thread(process, ready);
        take_frameless(event, ready->weights.kernel_ns, SEA_SAMPLING_IS_IN_KERNEL);
        take_frameless(event, ready->weights.unsampled_ns, 0);
        if (ready->is_maps) {
            take_maps(process, ready);
        } else if (ready->weights.sample_ns) {
            if (ready->unloads !=
                process->unloads) /* another library may have taken the addresses of one that has gone */
                sea_read_mappings(process->pid);
            process->unloads = ready->unloads;
            take_sample(process, ready, event);
        }
        /* Pairs with the exchange in take_slot(), and keeps the process off the slot until it has been read. */
        atomic_store_explicit(&region->states[ready->index], SEA_SLOT_FREE, memory_order_release);
    }
    count_losses(process, now);
}

static void remove_process(struct process *process)
{
    sea_end_process(process->pid, sea_now_ns());
    munmap(process->region_untrusted, bytes_of(process->slot_count));
    sea_map_clear(&process->names);
    sea_map_remove(&processes, process);
}

/* Memory that could shrink would make a read of it fault. */
static void add_process(int32_t pid, int memory, int64_t start_ts)
{
    struct stat status;
    int seals = fcntl(memory, F_GET_SEALS);
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(memory, &status) < 0 || (size_t)status.st_size < bytes_of(1))
        return;
    size_t slot_count =
        SEA_MIN(((size_t)status.st_size - bytes_of(0)) / sizeof(struct sea_timer_slot), SEA_TIMER_MAX_SLOTS);
    struct sea_timer_region *region = mmap(NULL, bytes_of(slot_count), PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
    if (region == MAP_FAILED || region->version != SEA_TIMER_VERSION) {
        sea_emit(SEA_SAMPLING_MISSED, (struct sea_sampling_event){ sea_now_ns(), pid, pid, 1 }, NULL, 0);
        if (region != MAP_FAILED)
            munmap(region, bytes_of(slot_count));
        return;
    }
    struct process *process = sea_map_find(&processes, &pid, sizeof(pid));
    if (process) { /* it has called exec, so /proc no longer describes these samples */
        read_region(process, start_ts);
        remove_process(process);
    }
    process = sea_map_add(&processes, &pid, sizeof(pid), sizeof(*process));
    *process = (struct process){ pid, region, slot_count, region->pid != pid ? SEA_SAMPLING_HAS_INNER_TID : 0,
                                 .read_at = sea_now_ns() };
}

/* Returns false if the memory is still to come. */
static bool take_connection(int connection, const struct sea_unwinder_setup *setup, int64_t start_ts)
{
    struct ucred peer;
    int memory = -1;
    if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }) == 0 && peer.pid > 0 &&
        (peer.uid == setup->uid || !setup->uid) &&
        sea_receive_with_fd(connection, &(char){ 0 }, 1, &memory, MSG_DONTWAIT) < 0 && errno == EAGAIN)
        return false;
    if (memory >= 0) {
        add_process(peer.pid, memory, start_ts);
        close(memory);
    }
    close(connection);
    return true;
}

void sea_timers_read(const struct sea_unwinder_setup *setup, bool sweeps)
{
    for (int fd; (fd = accept4(SEA_FIRST_INPUT_FD, NULL, NULL, SOCK_NONBLOCK)) >= 0;)
        arrput(connections, fd);
    size_t waiting = 0;
    SEA_EACH(connection, connections)
        if (!take_connection(*connection, setup, setup->start_ts))
            connections[waiting++] = *connection;
    arrsetlen(connections, waiting);

    for (struct process *process = sea_map_first(&processes), *next; process; process = next) {
        next = sea_map_next(process);
        bool is_gone = sea_is_gone(process->pid, 0);
        read_region(process, setup->start_ts);
        if (is_gone)
            remove_process(process);
        else if (sweeps) /* nothing tells of a thread's end, and a name that is told again does no harm */
            sea_map_clear(&process->names);
    }
}
