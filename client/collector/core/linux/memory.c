/* Private and shared memory. */
#include "client/collector/core/os.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum { ANONYMOUS = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, WRITABLE = PROT_READ | PROT_WRITE };

void *sea_os_allocate(size_t bytes)
{
    void *memory = mmap(NULL, bytes, WRITABLE, ANONYMOUS, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

void sea_os_wipe_on_fork(void *pages, size_t bytes)
{
    madvise(pages, bytes, MADV_WIPEONFORK);
}

static uint64_t limit_of(__rlimit_resource_t resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : 0;
}

static uint32_t affordable_blocks(void)
{
    /* Growing a file past RLIMIT_FSIZE raises SIGXFSZ, and limited address space is the program's first. */
    uint64_t budget = limit_of(RLIMIT_AS) / 16, file_limit = limit_of(RLIMIT_FSIZE);
    if (file_limit < budget)
        budget = file_limit;
    uint32_t blocks = sizeof(void *) == 8 ? SEA_MAX_BLOCKS : SEA_MAX_BLOCKS / 2;
    while (blocks >= SEA_MIN_BLOCKS && sea_layout_for(blocks).size > budget)
        blocks /= 2;
    return blocks;
}

/* Grown from a small mapping that is unlocked: after mlockall(MCL_FUTURE) the kernel would fill a new one at once, or
 * refuse it for RLIMIT_MEMLOCK. */
static void *map_untouched(int fd, size_t bytes)
{
    void *header = mmap(NULL, SEA_HEADER_BYTES, WRITABLE, MAP_SHARED, fd, 0);
    if (header == MAP_FAILED)
        return NULL;
    munlock(header, SEA_HEADER_BYTES);
    madvise(header, SEA_HEADER_BYTES, MADV_DONTDUMP);
    void *memory = mremap(header, SEA_HEADER_BYTES, bytes, MREMAP_MAYMOVE);
    if (memory != MAP_FAILED)
        return memory;
    munmap(header, SEA_HEADER_BYTES);
    return NULL;
}

int sea_os_region_create(struct sea_region *region)
{
    uint32_t blocks = affordable_blocks();
    if (blocks < SEA_MIN_BLOCKS)
        return -ENOMEM;
    int fd = memfd_create("seatrace", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0)
        return -errno;

    region->layout = sea_layout_for(blocks);
    if (ftruncate(fd, (off_t)region->layout.size) == 0 &&
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0) {
        region->control = map_untouched(fd, region->layout.size);
        if (region->control)
            return fd;
    }
    int rc = -errno;
    close(fd);
    return rc;
}

void sea_os_region_release(const struct sea_region *region)
{
    munmap((char *)region->control + SEA_HEADER_BYTES, region->layout.size - SEA_HEADER_BYTES);
}

void sea_os_region_empty(const struct sea_region *region)
{
    madvise((char *)region->control + SEA_HEADER_BYTES, region->layout.size - SEA_HEADER_BYTES, MADV_REMOVE);
}

void sea_os_region_disown(const struct sea_region *region, bool control_only)
{
    (void)mmap(region->control, control_only ? SEA_HEADER_BYTES : region->layout.size, WRITABLE, ANONYMOUS | MAP_FIXED,
               -1, 0);
}
