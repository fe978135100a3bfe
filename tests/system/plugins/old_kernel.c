/* Preloaded, it refuses the request that tells how a collected process ended, as Linux does before 6.15. */
#include <errno.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int ioctl(int fd, unsigned long request, ...) // NOLINT(readability-inconsistent-declaration-parameter-name)
{
    enum { PIDFD_REQUESTS = 0xff };
    va_list rest;
    va_start(rest, request);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    if (_IOC_TYPE(request) != PIDFD_REQUESTS)
        return (int)syscall(SYS_ioctl, fd, request, argument);
    errno = ENOTTY;
    return -1;
}
