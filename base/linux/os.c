#include "base/os.h"

#include "base/memory.h"
#include "base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static int64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SEA_NS_PER_SECOND + now.tv_nsec;
}

int64_t sea_now_ns(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

int64_t sea_wall_ns(void)
{
    return read_clock(CLOCK_REALTIME);
}

char *sea_boot_id(void)
{
    return sea_read_file("/proc/sys/kernel/random/boot_id", strlen("01234567-0123-0123-0123-0123456789ab"), NULL);
}

int sea_make_folders(const char *path, int mode, struct sea_error *error)
{
    char *copy = sea_strdup(path);
    int rc = 0;
    for (char *end = copy; rc == 0 && *end;) {
        end = strchrnul(end + 1, '/');
        char kept = *end;
        *end = '\0';
        if (mkdir(copy, (mode_t)mode) == 0)
            chmod(copy, (mode_t)mode); /* whatever the umask */
        else if (errno != EEXIST)
            rc = sea_fail(error, "cannot create the folder %s: %s", copy, strerror(errno));
        *end = kept;
    }
    free(copy);
    return rc;
}

static int lock_path(const char *path, int kind)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return -errno;
    if (flock(fd, kind | LOCK_NB) == 0)
        return fd;
    int rc = -errno;
    close(fd);
    return rc;
}

int sea_lock_path(const char *path)
{
    return lock_path(path, LOCK_EX);
}

bool sea_path_is_locked(const char *path)
{
    int fd = lock_path(path, LOCK_SH);
    if (fd >= 0)
        close(fd);
    return fd == -EWOULDBLOCK;
}

int sea_errno_of(int system_code)
{
    return system_code;
}
