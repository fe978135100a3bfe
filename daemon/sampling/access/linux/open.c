#include "daemon/sampling/access/linux/open.h"

#include "base/memory.h"
#include "base/units.h"
#include "daemon/sampling/access/linux/ask.h"
#include "daemon/sampling/access/linux/files.h"
#include "daemon/sampling/access/linux/kernel.h"
#include "daemon/sampling/unwinder/linux/protocol.h"
#include "formats/perf/linux/record.h"
#include "proto/sampling.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { MAX_STATUS_BYTES = 16 << 10 };

static int or_errno(long result)
{
    return result < 0 ? -errno : (int)result;
}

static struct perf_event_attr attributes_of(const struct sea_open_request *request)
{
    bool with_kernel = request->event.flags & SEA_OPEN_WITH_KERNEL;
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof(attributes),
        .config = PERF_COUNT_SW_DUMMY,
        .disabled = 1,
        .exclude_kernel = !with_kernel,
        .exclude_hv = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
    if (request->kind == SEA_OPEN_RING) {
        attributes.watermark = 1;
        attributes.wakeup_watermark = request->event.wake_bytes;
        return attributes;
    }
    attributes.sample_type = SEA_SAMPLE_TYPE | (with_kernel ? PERF_SAMPLE_CALLCHAIN : 0);
    attributes.read_format = PERF_FORMAT_LOST;
    attributes.sample_regs_user = sea_perf_registers(SEA_OWN_MACHINE);
    attributes.sample_stack_user = request->event.stack_bytes;
    attributes.sample_id_all = attributes.exclude_callchain_user = 1;
    attributes.inherit = request->id > 0;
    attributes.enable_on_exec = (request->event.flags & SEA_OPEN_FROM_EXEC) != 0;
    if (request->kind == SEA_OPEN_SWITCHES) {
        attributes.config = PERF_COUNT_SW_CONTEXT_SWITCHES;
        attributes.sample_period = 1;
        return attributes;
    }
    attributes.config = PERF_COUNT_SW_CPU_CLOCK;
    attributes.sample_period = (uint64_t)SEA_NS_PER_SECOND / request->event.hz;
    attributes.exclude_idle = 1;
    attributes.mmap = attributes.mmap2 = attributes.comm = attributes.comm_exec = 1;
    attributes.task = attributes.context_switch = 1;
    return attributes;
}

static int open_event(const struct sea_open_request *request)
{
    if (!request->event.hz || request->event.hz > SEA_MAX_SAMPLE_HZ)
        return -EINVAL;
    struct perf_event_attr attributes = attributes_of(request);
    for (;; attributes.read_format = 0) { /* which Linux before 6.0 needs */
        int fd = or_errno(
            syscall(SYS_perf_event_open, &attributes, request->id, request->event.cpu, -1, PERF_FLAG_FD_CLOEXEC));
        if (fd != -EINVAL || !attributes.read_format)
            return fd;
    }
}

static bool has_only_id(const char *status, const char *key, uint32_t id)
{
    char line[64];
    snprintf(line, sizeof(line), "\n%s:\t%u\t%u\t%u\t%u\n", key, id, id, id, id);
    return strstr(status, line);
}

/* What the kernel would ask of that user: all its ids, no capability, and no secret from a time when it had more. A
 * thread that is not dumpable has files in /proc that belong to root. */
static bool belongs_to(int thread, uint32_t uid, uint32_t gid)
{
    char status[MAX_STATUS_BYTES];
    struct stat file;
    int fd = openat(thread, "status", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    ssize_t bytes = fstat(fd, &file) == 0 && file.st_uid == uid ? read(fd, status, sizeof(status) - 1) : 0;
    close(fd);
    status[SEA_MAX(bytes, 0)] = '\0';
    return has_only_id(status, "Uid", uid) && (gid == SEA_ANY_USER || has_only_id(status, "Gid", gid)) &&
           strstr(status, "\nCapPrm:\t0000000000000000\n");
}

static int open_memory(int process, int32_t pid)
{
    int fd = or_errno(openat(process, "mem", O_RDONLY | O_CLOEXEC));
    return fd == -EACCES || fd == -EPERM ? sea_ask_ancestor_for_memory(pid, fd) : fd;
}

static int open_for(int process, const struct sea_open_request *request)
{
    switch ((enum sea_open_kind)request->kind) {
    case SEA_OPEN_RING:
    case SEA_OPEN_TIMER:
    case SEA_OPEN_SWITCHES:
        return open_event(request);
    case SEA_OPEN_MAPS:
        return or_errno(openat(process, "maps", O_RDONLY | O_CLOEXEC));
    case SEA_OPEN_MEMORY:
        return open_memory(process, request->id);
    case SEA_OPEN_MAPPED_FILE:
        return sea_open_mapped_file(process, request);
    case SEA_OPEN_PERF_MAP:
        return sea_open_perf_map(process, request);
    case SEA_OPEN_KALLSYMS:
        return or_errno(open("/proc/kallsyms", O_RDONLY | O_CLOEXEC));
    case SEA_OPEN_EXIT_NOTICES:
        return sea_open_exit_notices();
    case SEA_ADD_PATH_PROBE:
        return sea_add_path_probe();
    case SEA_REMOVE_PATH_PROBE:
        return sea_remove_path_probe();
    }
    return -EINVAL;
}

/* The folder in /proc stands for one thread even if its id passes to another, so it is checked before and after. */
static int open_checked(const struct sea_open_request *request, uint32_t gid)
{
    char path[32];
    snprintf(path, sizeof(path), "/proc/%d", request->id);
    int process = open(path, O_PATH | O_CLOEXEC);
    bool is_named_by_path = request->kind == SEA_OPEN_MAPPED_FILE || request->kind == SEA_OPEN_PERF_MAP;
    bool must_check = request->uid != SEA_ANY_USER && (process >= 0 || !is_named_by_path);
    int fd = must_check && !belongs_to(process, request->uid, gid) ? -ESRCH : open_for(process, request);
    if (fd >= 0 && must_check && !belongs_to(process, request->uid, gid)) {
        close(fd);
        fd = -ESRCH;
    }
    if (process >= 0)
        close(process);
    return fd;
}

/* The kernel takes a thread's events away when it runs a set-user-ID program, but not those that are opened later.
 * Between the two checks, a thread could run such a program, pass the new event on to a privileged child, and become
 * the user's again. So an event that counts nothing is opened first, and must still be there afterwards. It needs a
 * mapping, without which it always polls as hung up. */
static int open_inherited_event(const struct sea_open_request *request, uint32_t gid)
{
    int witness = open_event(
        &(struct sea_open_request){ .kind = SEA_OPEN_RING, .id = request->id, .event = { .cpu = -1, .hz = 1 } });
    if (witness < 0)
        return witness;
    size_t bytes = (size_t)getpagesize();
    void *page = mmap(NULL, bytes, PROT_READ, MAP_SHARED, witness, 0);
    int fd = page == MAP_FAILED ? -errno : open_checked(request, gid);
    if (fd >= 0 && poll(&(struct pollfd){ witness }, 1, 0) != 0) {
        close(fd);
        fd = -ESRCH;
    }
    if (page != MAP_FAILED)
        munmap(page, bytes);
    close(witness);
    return fd;
}

int sea_open_for_group(const struct sea_open_request *request, uint32_t gid)
{
    bool is_inherited = request->kind == SEA_OPEN_TIMER || request->kind == SEA_OPEN_SWITCHES;
    return (is_inherited && request->uid != SEA_ANY_USER ? open_inherited_event : open_checked)(request, gid);
}

int sea_open_here(const struct sea_open_request *request)
{
    return sea_open_for_group(request, SEA_ANY_USER);
}

int sea_open(const struct sea_open_request *request)
{
    /* Anyone can open /proc/kallsyms, but most find no addresses in it. */
    int fd = request->kind == SEA_OPEN_KALLSYMS ? sea_ask_opener(*request, -EACCES) : sea_open_here(request);
    if (fd != -EACCES && fd != -EPERM && fd != -ENOSYS)
        return fd;
    return request->kind == SEA_OPEN_KALLSYMS ? sea_open_here(request) : sea_ask_opener(*request, fd);
}
