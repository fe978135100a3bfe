/* Preloaded, it takes the nanoseconds in the file `slept` off CLOCK_MONOTONIC, as a suspend does. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static const volatile int64_t *slept;
static int (*next)(clockid_t, struct timespec *);

__attribute__((constructor)) static void start(void)
{
    int fd = open("slept", O_RDONLY | O_CLOEXEC);
    slept = mmap(NULL, sizeof(*slept), PROT_READ, MAP_SHARED, fd, 0);
    close(fd);
    next = dlsym(RTLD_NEXT, "clock_gettime");
}

int clock_gettime(clockid_t clock, struct timespec *now) // NOLINT(readability-inconsistent-declaration-parameter-name)
{
    const int64_t second = 1000000000;
    if (!next)
        start();
    if (clock != CLOCK_MONOTONIC && clock != CLOCK_MONOTONIC_COARSE)
        return next(clock, now);
    int64_t missing;
    do { /* it may be stopped for the suspend right here */
        missing = *slept;
        next(clock, now);
    } while (missing != *slept);
    int64_t ns = now->tv_sec * second + now->tv_nsec - missing;
    *now = (struct timespec){ ns / second, ns % second };
    return 0;
}
