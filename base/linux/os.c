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

#define MARK_OFFSET (INT64_C(1) << 62)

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

int64_t sea_boot_ns(void)
{
    return read_clock(CLOCK_BOOTTIME);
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

/* NFS and SMB make flock() a lock on all bytes, which SQLite's own locks then meet. This one lies far beyond those and
 * any file's end. Its length tells one running kernel from another. */
static struct flock mark_of_use(void)
{
    enum { DIGITS = 7, HEXADECIMAL = 16 };
    char *boot_id = sea_boot_id(), start[DIGITS + 1];
    snprintf(start, sizeof(start), "%.*s", DIGITS, boot_id ? boot_id : "");
    free(boot_id);
    return (struct flock){ .l_type = F_WRLCK, .l_start = MARK_OFFSET, .l_len = 1 + strtol(start, NULL, HEXADECIMAL) };
}

/* Where folders cannot be locked, the locks of the files in them have to do. */
static int lock_folder(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_DIRECTORY);
    if (fd < 0)
        return -errno;
    if (flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
        return fd;
    close(fd);
    return -EWOULDBLOCK;
}

int sea_lock_path(const char *path)
{
    struct flock mark = mark_of_use();
    int fd = open(path, O_WRONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return errno == EISDIR ? lock_folder(path) : -errno;
    if (fcntl(fd, F_OFD_SETLK, &mark) == 0)
        return fd;
    int rc = errno == EACCES ? -EWOULDBLOCK : -errno;
    close(fd);
    return rc;
}

/* The length of the lock that is held, or 0. */
static off_t held_mark(const char *path)
{
    struct flock mark = { .l_type = F_RDLCK, .l_start = MARK_OFFSET, .l_len = 1 };
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return 0;
    bool is_held = fcntl(fd, F_OFD_GETLK, &mark) == 0 && mark.l_type != F_UNLCK;
    close(fd);
    return is_held ? mark.l_len : 0;
}

bool sea_path_is_locked(const char *path)
{
    return held_mark(path) != 0;
}

bool sea_path_is_locked_elsewhere(const char *path)
{
    off_t held = held_mark(path), own = held > 1 ? mark_of_use().l_len : 0;
    return own > 1 && held != own;
}

int sea_errno_of(int system_code)
{
    return system_code;
}
