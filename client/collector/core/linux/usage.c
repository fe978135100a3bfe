/* What a thread and the process have used. */
#include "client/collector/core/os.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

uint64_t sea_os_thread_cpu_ns(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (uint64_t)used.tv_sec * 1000000000U + (uint64_t)used.tv_nsec;
}

uint64_t sea_os_resident_bytes(void)
{
    struct sea_critical_section section;
    sea_os_enter_critical(&section);
    char text[128] = "";
    int fd = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    const char *second = fd >= 0 && read(fd, text, sizeof(text) - 1) > 0 ? strchr(text, ' ') : NULL;
    uint64_t bytes = second ? (uint64_t)strtoull(second, NULL, 10) * (uint64_t)getpagesize() : 0;
    if (fd >= 0)
        close(fd);
    sea_os_leave_critical(&section);
    return bytes;
}
