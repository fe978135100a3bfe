/* busy SCENARIO [ARGUMENT...]: programs with no instrumentation, whose profiles are known. */
#include "spin.h"

#include <assert.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

FUNCTION void hot(int ms)
{
    SPIN(ms);
}

FUNCTION void half(int ms)
{
    SPIN(ms);
}

FUNCTION void three_tenths(int ms)
{
    SPIN(ms);
}

FUNCTION void fifth(int ms)
{
    SPIN(ms);
}

static void split(char **arguments)
{
    int ms = atoi(*arguments);
    for (int round = 0; round < 2; round++) {
        half(ms / 4);
        three_tenths(ms * 3 / 20);
        fifth(ms / 10);
    }
}

static inline __attribute__((always_inline)) void innermost(void)
{
    LOOP(1000000); /* innermost's line */
}

static inline __attribute__((always_inline)) void between(void)
{
    innermost(); /* between's line */
}

FUNCTION void outermost(void)
{
    FOR_CPU_MS(100)
    between(); /* outermost's line */
}

FUNCTION void handler(int number)
{
    hot(100);
    STAY_ON_STACK();
}

FUNCTION void interrupted(void)
{
    raise(SIGUSR1);
    STAY_ON_STACK();
}

FUNCTION void reads_clock(void)
{
    FOR_CPU_MS(100)
    for (int i = 0; i < 20000; i++)
        clock_gettime(CLOCK_MONOTONIC, &(struct timespec){ 0 });
}

/* Its frame needs the frame pointer, and on x86 a DWARF expression. */
FUNCTION void realigns(int bytes)
{
    _Alignas(128) volatile char aligned[128], *varying = __builtin_alloca(bytes);
    aligned[0] = varying[0] = 1;
    hot(100);
    aligned[1] = varying[1] = 1;
}

FUNCTION void recurses(int depth)
{
    volatile char room[4096];
    room[0] = 1;
    if (depth)
        recurses(depth - 1);
    else
        hot(100);
    room[1] = 1;
}

static void frames(char **arguments)
{
    outermost();
    signal(SIGUSR1, handler);
    interrupted();
    reads_clock();
    realigns(100);
    recurses(40);
}

FUNCTION void descends(int depth)
{
    volatile char room[1024];
    room[0] = 1;
    if (depth % 4 == 0)
        half(5);
    if (depth)
        descends(depth - 1);
    else
        hot(100);
    room[1] = 1;
}

/* The first is sampled on its way down, and the second is not. */
FUNCTION void goes_deep(char **arguments)
{
    descends(160);
    recurses(40);
    STAY_ON_STACK();
}

/* The process ends without running any destructor. */
static void plugins(char **paths)
{
    for (; *paths; paths += 2) {
        void *library = dlopen(paths[0], RTLD_NOW);
        void (*function)(void) = library ? (void (*)(void))dlsym(library, paths[1]) : NULL;
        assert(function);
        printf("%p\n", function);
        function();
        dlclose(library);
    }
    fflush(stdout);
    _exit(0);
}

FUNCTION void *in_thread(void *name)
{
    prctl(PR_SET_NAME, name);
    hot(100);
    return NULL;
}

FUNCTION void in_child(void)
{
    hot(100);
    STAY_ON_STACK();
}

static void family(char **arguments)
{
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, "worker");
    if (fork() == 0) {
        in_child();
        execl("/proc/self/exe", "busy", "split", "100", NULL);
    }
    pthread_join(thread, NULL);
    wait(NULL);
}

FUNCTION void reads_zeros(char **arguments)
{
    static char room[8 << 20];
    int fd = open("/dev/zero", O_RDONLY);
    FOR_CPU_MS(200)
    assert(read(fd, room, sizeof(room)) > 0);
    hot(200);
}

static struct rusage usage(void)
{
    struct rusage now;
    getrusage(RUSAGE_SELF, &now);
    return now;
}

/* If the hypervisor holds it up on its way, a wait is over before the thread blocks. */
FUNCTION void dozes(void)
{
    for (long waits = usage().ru_nvcsw; usage().ru_nvcsw == waits;)
        poll(NULL, 0, 10);
}

/* Prints when it began and ended, and the kernel's counts of its waits and preemptions from just inside and just
 * outside. */
static void naps(char **arguments)
{
    struct rusage before = usage();
    int64_t began_us = microseconds_of(CLOCK_MONOTONIC);
    struct rusage first = usage();
    for (int i = 0; i < 20; i++) {
        hot(3);
        dozes();
    }
    struct rusage last = usage();
    int64_t ended_us = microseconds_of(CLOCK_MONOTONIC);
    struct rusage after = usage();
    printf("%lld %lld %ld %ld %ld %ld\n", (long long)began_us, (long long)ended_us, last.ru_nvcsw - first.ru_nvcsw,
           after.ru_nvcsw - before.ru_nvcsw, last.ru_nivcsw - first.ru_nivcsw, after.ru_nivcsw - before.ru_nivcsw);
}

/* A function that keeps a frame record and calls its argument. */
FUNCTION void generates(char **arguments)
{
#ifdef __x86_64__
    static const uint8_t code[] = {
        0x55, 0x48, 0x89, 0xe5, 0x48, 0x89, 0xf8, 0xbf, 100, 0, 0, 0, 0xff, 0xd0, 0x5d, 0xc3
    };
#else
    static const uint32_t code[] = {
        0xa9bf7bfd, 0x910003fd, 0xaa0003e1, 0x52800c80, 0xd63f0020, 0xa8c17bfd, 0xd65f03c0
    };
#endif
    char *memory = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), path[32];
    memcpy(memory, code, sizeof(code));
    __builtin___clear_cache(memory, memory + sizeof(code));
    ((void (*)(void (*)(int)))memory)(hot);
    if (strcmp(*arguments, "late") == 0)
        poll(NULL, 0, 600);
    snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
    FILE *map = strcmp(*arguments, "never") != 0 ? fopen(path, "w") : NULL;
    if (map)
        fprintf(map, "nonsense\r\n\r\n%p %zx generated code\r\n", memory, sizeof(code));
    puts(path);
}

static void await_line(const char *name)
{
    puts(name);
    fflush(stdout);
    getchar();
}

FUNCTION void *waits_then_works(void *barrier)
{
    pthread_barrier_wait(barrier);
    return in_thread("early");
}

/* One thread is there before a session attaches, and a thread and a child come after. A library may be given. */
static void serves(char **arguments)
{
    void *library = *arguments ? dlopen(*arguments, RTLD_NOW) : NULL;
    pthread_barrier_t barrier;
    pthread_t early;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&early, NULL, waits_then_works, &barrier);
    await_line("ready");
    pthread_barrier_wait(&barrier);
    if (library)
        ((void (*)(void))dlsym(library, "in_first_plugin"))();
    family(NULL);
    pthread_join(early, NULL);
    await_line("done");
}

static void takes_turns(char **arguments)
{
    await_line("ready");
    half(atoi(*arguments));
    await_line("between");
    fifth(atoi(arguments[1] ? arguments[1] : *arguments));
    await_line("done");
}

int main(int argc, char **argv)
{
#define SCENARIO(name) \
    if (strcmp(argv[1], #name) == 0) \
    return name(argv + 2), 0
    SCENARIO(split);
    SCENARIO(frames);
    SCENARIO(goes_deep);
    SCENARIO(plugins);
    SCENARIO(family);
    SCENARIO(reads_zeros);
    SCENARIO(naps);
    SCENARIO(generates);
    SCENARIO(serves);
    SCENARIO(takes_turns);
    return 2;
}
