/* A section of the paging file can neither shrink nor lose a page that was committed. That leaves pages which were only
 * reserved: an exception handler commits each where it is first touched, so those who read a region need not know. */
#include "daemon/os/os.h"

#include "base/map.h"
#include "base/memory.h"
#include "daemon/os/peer.h"
#include "daemon/os/windows/identity.h"

#include <errno.h>
#include <winternl.h>

enum { COMMIT_BYTES = 64 << 10, OWNER = 1 };

struct section_basics {
    void *base;
    ULONG attributes;
    LARGE_INTEGER size;
};
NTSTATUS NTAPI NtQuerySection(HANDLE section, int kind, void *facts, SIZE_T capacity, SIZE_T *bytes);

static struct sea_map sizes_by_start;
static DWORD reading_thread;
static HANDLE closer;

static LONG CALLBACK commit_touched_page(EXCEPTION_POINTERS *exception)
{
    const EXCEPTION_RECORD *record = exception->ExceptionRecord;
    if (record->ExceptionCode != EXCEPTION_ACCESS_VIOLATION || GetCurrentThreadId() != reading_thread ||
        record->ExceptionInformation[0] == EXCEPTION_EXECUTE_FAULT)
        return EXCEPTION_CONTINUE_SEARCH;
    const char *address = (const char *)record->ExceptionInformation[1]; // NOLINT(performance-no-int-to-ptr)
    MEMORY_BASIC_INFORMATION pages;
    if (!VirtualQuery(address, &pages, sizeof(pages)))
        return EXCEPTION_CONTINUE_SEARCH;
    char *start = pages.AllocationBase;
    const size_t *size = sea_map_find(&sizes_by_start, (const void *)&start, sizeof(start));
    size_t offset = (size_t)(address - start) / COMMIT_BYTES * COMMIT_BYTES;
    if (size && offset < *size &&
        VirtualAlloc(start + offset, SEA_MIN(*size - offset, COMMIT_BYTES), MEM_COMMIT, PAGE_READWRITE))
        return EXCEPTION_CONTINUE_EXECUTION;
    return EXCEPTION_CONTINUE_SEARCH;
}

static DWORD WINAPI serve_closings(void *unused)
{
    while (SleepEx(INFINITE, TRUE) == WAIT_IO_COMPLETION)
        continue;
    return unused != NULL;
}

static void CALLBACK close_handle(ULONG_PTR handle)
{
    CloseHandle((HANDLE)handle); // NOLINT(performance-no-int-to-ptr)
}

static bool set_up(void)
{
    if (!reading_thread && AddVectoredExceptionHandler(TRUE, commit_touched_page))
        reading_thread = GetCurrentThreadId();
    if (!closer)
        closer = CreateThread(NULL, 0, serve_closings, NULL, 0, NULL);
    return reading_thread && closer;
}

/* With the rights that the process has to it, and never with ours. */
static int copy_handle(const struct sea_offer *offer, HANDLE *section, struct sea_error *error)
{
    sea_handle_value value_untrusted;
    if (sea_os_receive(offer->socket_fd, &value_untrusted, sizeof(value_untrusted), &(int){ -1 }) !=
            sizeof(value_untrusted) ||
        value_untrusted > INT32_MAX) /* those stand for the caller's own process, thread and token */
        return sea_fail(error, "it names no memory");
    if (offer->peer->exit_fd >= 0 &&
        DuplicateHandle(sea_handle_of(offer->peer->exit_fd), sea_handle_of((int)value_untrusted), GetCurrentProcess(),
                        section, 0, FALSE, DUPLICATE_SAME_ACCESS))
        return 0;
    if (offer->peer->exit_fd >= 0 && GetLastError() == ERROR_INVALID_HANDLE && sea_peer_is_alive(offer->peer))
        return sea_fail(error, "it names no memory");
    sea_error_set(error, "it has ended already, or has more rights than this daemon");
    return -ESRCH;
}

static int check(HANDLE section, const struct sea_layout *layout, struct sea_error *error)
{
    struct section_basics basics;
    /* A file can fail or stall, and uncached pages are very slow to read. */
    if (!NT_SUCCESS(NtQuerySection(section, 0, &basics, sizeof(basics), NULL)) ||
        (basics.attributes != SEC_RESERVE && basics.attributes != SEC_COMMIT))
        return sea_fail(error, "its memory is not a section of the paging file");
    if ((uint64_t)basics.size.QuadPart != layout->size)
        return sea_fail(error, "its memory is not of the size that it states");
    return 0;
}

int sea_os_receive_spliced(const struct sea_offer *offer)
{
    (void)offer;
    return -1;
}

int sea_os_region_map(struct sea_region *region, const struct sea_offer *offer, struct sea_error *error)
{
    if (!set_up())
        return sea_fail(error, "the daemon cannot start a thread");
    HANDLE section;
    int rc = copy_handle(offer, &section, error);
    if (rc < 0)
        return rc;
    if (check(section, &offer->layout, error) < 0) {
        QueueUserAPC(close_handle, closer, (ULONG_PTR)section); /* closing a file may wait for its server */
        return -1;
    }
    void *start = MapViewOfFile(section, FILE_MAP_WRITE, 0, 0, offer->layout.size);
    if (!start)
        rc = sea_fail(error, "its memory cannot be mapped: %s", sea_cause_text(GetLastError()));
    CloseHandle(section);
    if (!start)
        return rc;
    *(size_t *)sea_map_add(&sizes_by_start, (const void *)&start, sizeof(start), sizeof(size_t)) = offer->layout.size;
    *region = (struct sea_region){ start, offer->layout };
    region->control->gate.owner = OWNER;
    return 0;
}

void sea_os_region_unmap(struct sea_region *region)
{
    void *start = region->control;
    region->control->gate.owner = SEA_OWNER_GONE;
    sea_map_remove(&sizes_by_start, sea_map_find(&sizes_by_start, (const void *)&start, sizeof(start)));
    UnmapViewOfFile(start);
    region->control = NULL;
}

/* A section's pages stay committed, but the system may now drop them instead of paging them out. */
void sea_os_free_pages(void *start, size_t bytes)
{
    VirtualAlloc(start, bytes, MEM_RESET, PAGE_READWRITE);
}

/* The process looks at the word again after a nap. */
void sea_os_wake(_Atomic uint32_t *word) // NOLINT(readability-non-const-parameter)
{
    (void)word;
}
