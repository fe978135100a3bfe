/* Private and shared memory. Windows charges for what is committed, touched or not, so the region is only reserved. */
#include "client/collector/core/os.h"
#include "proto/windows/pipe.h"

#include <errno.h>

enum {
    MOST_BLOCKS = sizeof(void *) == 8 ? SEA_MAX_BLOCKS : SEA_MAX_BLOCKS / 4, /* 32 bits give a program only 2 GiB */
    PLACING_TRIES = 4,
    STEP_BYTES = 64 << 10,
};

static char *_Atomic last_step;

void *sea_os_allocate(size_t bytes)
{
    return VirtualAlloc(NULL, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

/* Large pages need a privilege, and there is no fork to gain from them. */
void *sea_os_allocate_huge(size_t bytes)
{
    return sea_os_allocate(bytes);
}

void sea_os_discard(void *pages, size_t bytes)
{
    VirtualAlloc(pages, bytes, MEM_RESET, PAGE_READWRITE);
}

/* In the steps that the daemon commits in anyway, which saves most calls. The region's last step is a short one. */
bool sea_os_commit(const struct sea_own_region *region, size_t offset, size_t bytes)
{
    void *address = sea_os_region_at(region, offset);
    char *step = (char *)address - (uintptr_t)address % STEP_BYTES;
    bool is_within = (char *)address + bytes <= step + STEP_BYTES;
    if (is_within && step == last_step)
        return true;
    DWORD last_error = GetLastError();
    bool has_step = is_within && VirtualAlloc(step, STEP_BYTES, MEM_COMMIT, PAGE_READWRITE);
    if (has_step)
        last_step = step;
    bool is_committed = has_step || VirtualAlloc(address, bytes, MEM_COMMIT, PAGE_READWRITE);
    SetLastError(last_error);
    return is_committed;
}

bool sea_os_is_readable(const void *address)
{
    DWORD last_error = GetLastError();
    MEMORY_BASIC_INFORMATION pages;
    bool is_readable = VirtualQuery(address, &pages, sizeof(pages)) && pages.State == MEM_COMMIT &&
                       !(pages.Protect & (PAGE_NOACCESS | PAGE_EXECUTE | PAGE_GUARD));
    SetLastError(last_error);
    return is_readable;
}

/* A view is unmapped whole, so the control block has its own. Another thread may take the place that was found. */
static void *map_in_two_views(HANDLE section, size_t bytes)
{
    for (int tries = 0; tries < PLACING_TRIES; tries++) {
        char *place = VirtualAlloc(NULL, bytes, MEM_RESERVE, PAGE_NOACCESS);
        if (!place)
            break;
        VirtualFree(place, 0, MEM_RELEASE);
        if (!MapViewOfFileEx(section, FILE_MAP_WRITE, 0, 0, SEA_HEADER_BYTES, place))
            continue;
        if (MapViewOfFileEx(section, FILE_MAP_WRITE, 0, SEA_HEADER_BYTES, bytes - SEA_HEADER_BYTES,
                            place + SEA_HEADER_BYTES))
            return place;
        UnmapViewOfFile(place);
    }
    return NULL;
}

static bool map(struct sea_own_region *region, HANDLE section)
{
    region->control = map_in_two_views(section, region->layout.size);
    if (!region->control)
        return false;
    if (sea_os_commit(region, 0, sizeof(*region->control)) &&
        sea_os_commit(region, region->layout.free_queue, region->layout.definitions - region->layout.free_queue))
        return true;
    sea_os_region_release(region);
    UnmapViewOfFile(region->control);
    return false;
}

int sea_os_region_create(struct sea_own_region *region)
{
    for (uint32_t blocks = MOST_BLOCKS; blocks >= SEA_MIN_BLOCKS; blocks /= 2) {
        region->layout = sea_layout_for(blocks);
        HANDLE section = CreateFileMappingW(INVALID_HANDLE_VALUE, NULL, PAGE_READWRITE | SEC_RESERVE, 0,
                                            (DWORD)region->layout.size, NULL);
        if (!section)
            continue;
        if (map(region, section))
            return sea_fd_of(section);
        CloseHandle(section);
    }
    return -ENOMEM;
}

/* All of it is mapped from the start. */
bool sea_os_region_extend(struct sea_own_region *region, size_t offset)
{
    (void)region;
    (void)offset;
    return false;
}

void sea_os_region_release(const struct sea_own_region *region)
{
    last_step = NULL; /* the next region may lie at the same address */
    UnmapViewOfFile((char *)region->control + SEA_HEADER_BYTES);
}

/* A section's pages cannot be decommitted. Unlocking what is not locked takes them out of the working set. */
void sea_os_region_empty(const struct sea_own_region *region)
{
    VirtualUnlock((char *)region->control + SEA_HEADER_BYTES, region->layout.size - SEA_HEADER_BYTES);
}
