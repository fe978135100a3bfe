/* Private and shared memory. */
#include "client/collector/core/os.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum { ANONYMOUS = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, WRITABLE = PROT_READ | PROT_WRITE };
enum { SHARE_OF_ADDRESS_SPACE = 16, MOST_PARTS_AT_ONCE = 32 };

void *sea_os_allocate(size_t bytes)
{
    void *memory = mmap(NULL, bytes, WRITABLE, ANONYMOUS, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

void *sea_os_allocate_huge(size_t bytes)
{
    char *memory = sea_os_allocate(bytes + SEA_HUGE_PAGE_BYTES);
    if (!memory)
        return NULL;
    /* The highest place, as the mapping before mostly lies just above. The two then merge, and fork() copies one. */
    size_t after = (uintptr_t)memory % SEA_HUGE_PAGE_BYTES, before = SEA_HUGE_PAGE_BYTES - after;
    munmap(memory, before);
    if (after)
        munmap(memory + before + bytes, after);
    madvise(memory + before, bytes, MADV_HUGEPAGE);
    return memory + before;
}

void sea_os_discard(void *pages, size_t bytes)
{
    madvise(pages, bytes, MADV_DONTNEED);
}

void sea_os_wipe_on_fork(void *pages, size_t bytes)
{
    madvise(pages, bytes, MADV_WIPEONFORK);
}

/* glibc takes an unsigned enum and musl an int, and a byte converts to both. */
static uint64_t limit_of(uint8_t resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : 0;
}

/* Growing a file past RLIMIT_FSIZE raises SIGXFSZ. */
static uint32_t affordable_blocks(void)
{
    uint64_t file_limit = limit_of(RLIMIT_FSIZE);
    uint32_t blocks = sizeof(void *) == 8 ? SEA_MAX_BLOCKS : SEA_MAX_BLOCKS / 2;
    while (blocks >= SEA_MIN_BLOCKS && sea_layout_for(blocks).size > file_limit)
        blocks /= 2;
    return blocks;
}

/* Makes parts out of their first page. They reach one page into the next part, so that one needs no descriptor either.
 * The page is unlocked first, or after mlockall() the kernel would fill the parts, or refuse them for RLIMIT_MEMLOCK.
 */
static bool grow_parts(struct sea_own_region *region, size_t index, size_t count, void *first_page)
{
    size_t page = (size_t)getpagesize();
    munlock(first_page, page);
    char *part = mremap(first_page, page, count * SEA_PART_BYTES + page, MREMAP_MAYMOVE);
    if (part == MAP_FAILED)
        return false;
    region->has_next_page[index + count - 1] = true;
    for (size_t i = 0; i < count; i++)
        region->parts[index + i] = part + i * SEA_PART_BYTES;
    return true;
}

static bool map_part(struct sea_own_region *region, int fd, size_t offset)
{
    size_t index = offset / SEA_PART_BYTES, page = (size_t)getpagesize();
    if (region->parts[index])
        return true;
    void *first_page = mmap(NULL, page, WRITABLE, MAP_SHARED, fd, (off_t)index * SEA_PART_BYTES);
    if (first_page == MAP_FAILED)
        return false;
    madvise(first_page, page, MADV_DONTDUMP);
    if (grow_parts(region, index, 1, first_page))
        return true;
    munmap(first_page, page);
    return false;
}

/* As many as are mapped just before them, as each mapping makes a fork() slower. */
static size_t parts_to_add(const struct sea_own_region *region, size_t index)
{
    size_t count = 1, most = limit_of(RLIMIT_AS) == RLIM_INFINITY ? MOST_PARTS_AT_ONCE : 1;
    while (count < most && count < index && region->parts[index - count - 1] &&
           (index + count) * SEA_PART_BYTES < region->layout.size && !region->parts[index + count])
        count++;
    return count;
}

bool sea_os_region_extend(struct sea_own_region *region, size_t offset)
{
    size_t index = offset / SEA_PART_BYTES;
    if (region->parts[index])
        return true;
    /* Limited address space is the program's first. */
    if (offset > region->layout.blocks && offset - region->layout.blocks > limit_of(RLIMIT_AS) / SHARE_OF_ADDRESS_SPACE)
        return false;
    if (!region->has_next_page[index - 1])
        return false;
    region->has_next_page[index - 1] = false; /* at once, as another thread may fork and unmap it */
    if (grow_parts(region, index, parts_to_add(region, index), region->parts[index - 1] + SEA_PART_BYTES))
        return true;
    region->has_next_page[index - 1] = true;
    return false;
}

/* Calls `act` for all that is mapped beyond the control block. */
static void each_part(const struct sea_own_region *region, int (*act)(void *start, size_t bytes))
{
    for (size_t i = 0; i < SEA_MAX_PARTS; i++) {
        char *start = region->parts[i];
        if (!start)
            continue;
        size_t first = i ? 0 : SEA_HEADER_BYTES, bytes = SEA_PART_BYTES;
        for (; i + 1 < SEA_MAX_PARTS && region->parts[i + 1] == start + bytes; i++)
            bytes += SEA_PART_BYTES;
        act(start + first, bytes - first + (region->has_next_page[i] ? (size_t)getpagesize() : 0));
    }
}

int sea_os_region_create(struct sea_own_region *region)
{
    uint32_t blocks = affordable_blocks();
    if (blocks < SEA_MIN_BLOCKS)
        return -EFBIG;
    int fd = memfd_create("seatrace", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0)
        return -errno;

    const struct sea_layout layout = region->layout = sea_layout_for(blocks);
    if (ftruncate(fd, (off_t)layout.size) == 0 &&
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0 && map_part(region, fd, 0) &&
        map_part(region, fd, layout.free_queue) && map_part(region, fd, layout.blocks)) {
        region->control = sea_os_region_at(region, 0);
        return fd;
    }
    int rc = -errno;
    each_part(region, munmap);
    if (region->parts[0])
        munmap(region->parts[0], SEA_HEADER_BYTES);
    close(fd);
    return rc;
}

void sea_os_region_release(const struct sea_own_region *region)
{
    each_part(region, munmap);
}

static int free_pages(void *start, size_t bytes)
{
    return madvise(start, bytes, MADV_REMOVE);
}

void sea_os_region_empty(const struct sea_own_region *region)
{
    each_part(region, free_pages);
}

static int put_zeros(void *start, size_t bytes)
{
    return mmap(start, bytes, WRITABLE, ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED;
}

void sea_os_region_disown(const struct sea_own_region *region, bool control_only)
{
    put_zeros(region->control, SEA_HEADER_BYTES);
    if (!control_only)
        each_part(region, put_zeros);
}
