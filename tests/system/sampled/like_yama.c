/* Preloaded, it denies the daemon other processes' memory, as Yama does to all but their ancestors. */
#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int openat64(int folder, const char *path, int flags, int mode);

int openat64(int folder, const char *path, int flags, int mode)
{
    if (strcmp(path, "mem") != 0)
        return (int)syscall(SYS_openat, folder, path, flags, mode);
    errno = EACCES;
    return -1;
}

int openat(int folder, const char *path, int flags, int mode) __attribute__((alias("openat64")));
