#include "client/timer/linux/region.h"

#include "client/timer/linux/machine.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>

enum { BASE_SLOTS = 64, SLOTS_PER_CPU = 16, PAGE_BYTES = 4096, MAX_LINE_BYTES = 512, MAX_LOST_IN_A_ROW = 5000 };

static struct sockaddr_un address = { AF_UNIX };
static size_t address_bytes, slot_count;
static struct sea_timer_region *region;
static long pid;
static atomic_uint unloads, lost_in_a_row;
static atomic_bool has_new_samples;
static _Atomic uint64_t carried_ns; /* of ended threads that found no slot */

/* Gives `take` each line of a file, with its line feed. What is past MAX_LINE_BYTES in a line is left out. */
static void read_lines(const char *path, void (*take)(void *context, const char *line, size_t bytes), void *context)
{
    char text[1024], line[MAX_LINE_BYTES + 1];
    size_t used = 0;
    long fd = SEA_SYSCALL(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    for (long bytes; fd >= 0 && (bytes = SEA_SYSCALL(read, fd, text, sizeof(text))) > 0;) {
        for (long i = 0; i < bytes; i++) {
            used -= used == MAX_LINE_BYTES;
            line[used++] = text[i]; // NOLINT(clang-analyzer-core.uninitialized.Assign)
            if (line[used - 1] == '\n') {
                line[used] = '\0';
                take(context, line, used);
                used = 0;
            }
        }
    }
    if (fd >= 0)
        SEA_SYSCALL(close, fd);
}

/* Not strtol(), for which newer glibc has a name that other libcs lack. */
static long take_number(const char **text)
{
    long number = 0;
    for (; **text >= '0' && **text <= '9' && number < INT32_MAX; ++*text)
        number = 10 * number + (**text - '0');
    return number;
}

static void take_filter_count(void *count, const char *line, size_t bytes)
{
    static const char key[] = "Seccomp_filters:";
    if (bytes > sizeof(key) && strncmp(line, key, sizeof(key) - 1) == 0)
        *(long *)count = take_number(&(const char *){ line + sizeof(key) });
}

int64_t sea_region_configure(void)
{
    const char *rest = secure_getenv(SEA_TIMER_VARIABLE);
    int64_t period_ns = rest ? take_number(&rest) : 0;
    if (!period_ns || *rest++ != ',')
        return 0;
    long filters = 0, known_filters = take_number(&rest);
    if (*rest++ != ',' || strlen(rest) >= sizeof(address.sun_path))
        return 0;
    /* A sandbox's filter may answer a system call that it does not expect by killing the process. */
    read_lines("/proc/self/status", take_filter_count, &filters);
    if (filters > known_filters)
        return 0;
    memcpy(address.sun_path + 1, rest, strlen(rest));
    address_bytes = offsetof(struct sockaddr_un, sun_path) + 1 + strlen(rest);
    cpu_set_t cpus = { 0 };
    SEA_SYSCALL(sched_getaffinity, 0, sizeof(cpus), &cpus);
    slot_count = BASE_SLOTS + SLOTS_PER_CPU * (size_t)CPU_COUNT(&cpus);
    slot_count = slot_count < SEA_TIMER_MAX_SLOTS ? slot_count : SEA_TIMER_MAX_SLOTS;
    return period_ns;
}

static int64_t now_ns(void)
{
    struct timespec now = { 0 };
    SEA_SYSCALL(clock_gettime, CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

/* The lowest that is free, so that few pages are ever touched. */
static struct sea_timer_slot *take_slot(size_t among, struct sea_timer_weights weights)
{
    for (size_t i = 0; i < among; i++) {
        uint8_t expected = SEA_SLOT_FREE;
        /* Pairs with the release store with which the reader frees the slot. */
        if (!atomic_compare_exchange_strong_explicit(&region->states[i], &expected, SEA_SLOT_TAKEN,
                                                     memory_order_acquire, memory_order_relaxed))
            continue;
        struct sea_timer_slot *slot = &region->slots[i];
        slot->ts = now_ns();
        slot->weights = weights;
        slot->weights.unsampled_ns += atomic_exchange(&carried_ns, 0);
        slot->bytes = slot->is_maps = 0;
        slot->unloads = unloads;
        slot->tid = (int32_t)SEA_SYSCALL(gettid);
        SEA_SYSCALL(prctl, PR_GET_NAME, slot->name);
        return slot;
    }
    return NULL;
}

static void publish(const struct sea_timer_slot *slot)
{
    /* Pairs with the reader's acquire load of the state. */
    atomic_store_explicit(&region->states[slot - region->slots], SEA_SLOT_READY, memory_order_release);
}

bool sea_region_put_sample(const ucontext_t *context, struct sea_timer_weights weights, uint64_t stack_top)
{
    struct sea_timer_slot *slot = take_slot(slot_count, weights);
    if (!slot) {
        region->lost++;
        return ++lost_in_a_row < MAX_LOST_IN_A_ROW;
    }
    lost_in_a_row = 0;
    uint64_t sp = sea_save_registers(context, slot);
    size_t wanted = stack_top - sp < sizeof(slot->data) ? stack_top - sp : sizeof(slot->data);
    /* The kernel stops at the end of the stack, where a plain copy would fault. */
    const struct iovec to = { slot->data, wanted }, from = { (void *)sp, wanted };
    long bytes = SEA_SYSCALL(process_vm_readv, slot->tid, &to, 1, &from, 1);
    if (bytes < 0 && bytes != -EFAULT) /* the call is denied, and only the page in use is known to be there */
        for (bytes = 0; (sp + (uint64_t)bytes) % PAGE_BYTES; bytes++)
            slot->data[bytes] = ((const volatile uint8_t *)sp)[bytes];
    slot->bytes = bytes > 0 ? (uint32_t)bytes : 0;
    has_new_samples = true;
    publish(slot);
    return true;
}

/* A flood of short threads must leave room for samples. */
void sea_region_put_rest(int32_t tid, struct sea_timer_weights weights)
{
    bool is_last = tid == region->pid;
    struct sea_timer_slot *slot = take_slot(is_last ? slot_count : slot_count / 2, weights);
    if (!slot) {
        carried_ns += weights.kernel_ns + weights.unsampled_ns;
        return;
    }
    if (slot->tid != tid)
        *slot->name = '\0';
    slot->tid = tid;
    publish(slot);
}

static void take_mapping(void *context, const char *line, size_t bytes)
{
    struct sea_timer_slot *slot = context;
    const char *permissions = strchr(line, ' ');
    if (permissions && strlen(permissions) > 3 && permissions[3] == 'x' && bytes <= sizeof(slot->data) - slot->bytes) {
        memcpy(slot->data + slot->bytes, line, bytes);
        slot->bytes += (uint32_t)bytes;
    }
}

void sea_region_put_maps(void)
{
    struct sea_timer_slot *slot =
        atomic_exchange(&has_new_samples, false) ? take_slot(slot_count, (struct sea_timer_weights){ 0 }) : NULL;
    if (slot) {
        slot->is_maps = true;
        read_lines("/proc/thread-self/maps", take_mapping, slot);
        publish(slot);
    }
}

static bool send_memory(long socket, int memory)
{
    union {
        struct cmsghdr header;
        int words[CMSG_SPACE(sizeof(int)) / sizeof(int)];
    } rights = { .words = { [CMSG_LEN(0) / sizeof(int)] = memory } };
    rights.header.cmsg_len = CMSG_LEN(sizeof(int));
    rights.header.cmsg_level = SOL_SOCKET;
    rights.header.cmsg_type = SCM_RIGHTS;
    const struct msghdr message = {
        .msg_iov = &(struct iovec){ "", 1 }, .msg_iovlen = 1, .msg_control = &rights, .msg_controllen = sizeof(rights)
    };
    return SEA_SYSCALL(sendmsg, socket, &message, MSG_NOSIGNAL) == 1;
}

static size_t region_bytes(void)
{
    return sizeof(*region) + slot_count * sizeof(*region->slots);
}

static bool share_memory(long socket)
{
    size_t bytes = region_bytes();
    struct rlimit file_size = { 0 }; /* past which ftruncate() would raise SIGXFSZ */
    SEA_SYSCALL(getrlimit, RLIMIT_FSIZE, &file_size);
    long memory =
        file_size.rlim_cur < bytes ? -1 : SEA_SYSCALL(memfd_create, "seatrace-timer", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (memory < 0)
        return false;
    long mapped = SEA_SYSCALL(ftruncate, memory, bytes) < 0
                      ? -1
                      : SEA_SYSCALL(mmap, NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, memory);
    bool is_shared = false;
    if (mapped > 0) {
        SEA_SYSCALL(madvise, mapped, bytes, MADV_DONTFORK);
        SEA_SYSCALL(madvise, mapped, bytes, MADV_DONTDUMP);
        SEA_SYSCALL(fcntl, memory, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL);
        region = (struct sea_timer_region *)mapped;
        region->version = SEA_TIMER_VERSION;
        region->pid = (int32_t)SEA_SYSCALL(getpid);
        has_new_samples = true;
        sea_region_put_maps();
        if (!(is_shared = send_memory(socket, (int)memory)))
            SEA_SYSCALL(munmap, mapped, bytes);
    }
    SEA_SYSCALL(close, memory);
    return is_shared;
}

bool sea_region_open(void)
{
    pid = 0;
    carried_ns = 0;
    long socket = SEA_SYSCALL(socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (socket < 0)
        return false;
    if (SEA_SYSCALL(connect, socket, &address, address_bytes) == 0 && share_memory(socket))
        pid = SEA_SYSCALL(getpid);
    SEA_SYSCALL(close, socket);
    return pid != 0;
}

bool sea_region_is_open(void)
{
    return pid && pid == SEA_SYSCALL(getpid);
}

void sea_region_count_unload(void)
{
    unloads++;
}

void sea_region_count_missed_thread(void)
{
    region->missed_threads++;
}

void sea_region_unlock(void)
{
    SEA_SYSCALL(munlock, region, region_bytes());
}

/* Another thread's handler may still be filling a slot, so those that are taken stay, and the rest are taken here. */
void sea_region_shrink(void)
{
    for (size_t i = 0; i < slot_count; i++)
        if (atomic_compare_exchange_strong(&region->states[i], &(uint8_t){ SEA_SLOT_FREE }, SEA_SLOT_TAKEN))
            SEA_SYSCALL(munmap, &region->slots[i], sizeof(*region->slots));
}
