#include "base/os.h"

#include "base/memory.h"
#include "base/units.h"

#include <errno.h>
#include <inttypes.h>
#include <uv.h>
#include <winternl.h>

/* Windows counts 100 ns from 1601. */
enum { NS_PER_TICK = 100 };
#define TICKS_BEFORE_1970 INT64_C(116444736000000000)

int64_t sea_now_ns(void)
{
    LARGE_INTEGER ticks, rate;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&rate);
    return (int64_t)((__int128)ticks.QuadPart * SEA_NS_PER_SECOND / rate.QuadPart);
}

int64_t sea_wall_ns(void)
{
    FILETIME now;
    GetSystemTimePreciseAsFileTime(&now);
    return (((int64_t)now.dwHighDateTime << 32 | now.dwLowDateTime) - TICKS_BEFORE_1970) * NS_PER_TICK;
}

int64_t sea_boot_ns(void)
{
    return sea_now_ns();
}

/* The time of the boot, as the clock had it then. Setting the clock moves `boot` and `correction` alike. */
char *sea_boot_id(void)
{
    struct {
        int64_t boot, now, zone_bias, zone, correction, asleep;
    } times;
    _Static_assert(sizeof(times) == sizeof(SYSTEM_TIMEOFDAY_INFORMATION), "whose last fields the header leaves out");
    if (NtQuerySystemInformation(SystemTimeOfDayInformation, &times, sizeof(times), NULL) < 0)
        return NULL;
    return sea_asprintf("%" PRId64, times.boot - times.correction);
}

static bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* A new folder takes its parent's access list. Drives and shares cannot be made, so only the last step counts. */
int sea_make_folders(const char *path, int mode, struct sea_error *error)
{
    char *copy = sea_strdup(path);
    int result = UV_ENOENT;
    for (char *end = copy; *end;) {
        end += 1 + strcspn(end + 1, SEA_SEPARATORS);
        char kept = *end;
        *end = '\0';
        uv_fs_t request;
        result = uv_fs_mkdir(NULL, &request, copy, mode, NULL);
        uv_fs_req_cleanup(&request);
        *end = kept;
    }
    free(copy);
    return is_folder(path) ? 0 : sea_fail(error, "cannot create the folder %s: %s", path, uv_strerror(result));
}

/* Locks keep others from reading, so this one is on a byte that no file has. A folder has a file for the purpose. */
static int lock_path(const char *path, DWORD kind)
{
    char *inner = is_folder(path) ? sea_asprintf("%s/.lock", path) : NULL;
    int fd = open(inner ? inner : path, O_RDONLY | (inner && kind ? O_CREAT : 0)), cause = errno;
    free(inner);
    if (fd < 0)
        return -cause;
    OVERLAPPED beyond_the_end = { .OffsetHigh = 1U << 30 };
    if (LockFileEx(uv_get_osfhandle(fd), kind | LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, &beyond_the_end))
        return fd;
    cause = GetLastError() == ERROR_LOCK_VIOLATION ? EWOULDBLOCK : ENOLCK;
    close(fd);
    return -cause;
}

int sea_lock_path(const char *path)
{
    return lock_path(path, LOCKFILE_EXCLUSIVE_LOCK);
}

bool sea_path_is_locked(const char *path)
{
    int fd = lock_path(path, 0);
    if (fd >= 0)
        close(fd);
    return fd == -EWOULDBLOCK;
}

/* Windows does not say who holds a lock. Its folders' locks hold across machines. */
bool sea_path_is_locked_elsewhere(const char *path)
{
    (void)path;
    return false;
}
