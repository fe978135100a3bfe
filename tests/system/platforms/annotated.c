/* A program of seatrace.h whose events are known, for each C library and processor. Its argument is how many
 * milliseconds it then spins in outer() > middle() > leaf(). */
#include "client/include/seatrace.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { THREADS = 3, REGIONS = 5000 };

static void *work(void *unused)
{
    for (int i = 0; i < REGIONS; i++) {
        SEA_SCOPE("work");
    }
    return unused;
}

__attribute__((constructor)) static void before_main(void)
{
    sea_mark("constructor");
}

static volatile long sink;

__attribute__((noinline)) static void leaf(void)
{
    for (int i = 0; i < 1000000; i++)
        sink++;
}

__attribute__((noinline)) static void middle(void)
{
    leaf();
    sink++;
}

__attribute__((noinline)) static void outer(long milliseconds)
{
    while (clock() < milliseconds * (CLOCKS_PER_SEC / 1000))
        middle();
    sink++;
}

int main(int argc, char **argv)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    if (fork() == 0) {
        sea_mark("child");
        _exit(0);
    }
    wait(NULL);
    outer(argc > 1 ? strtol(argv[1], NULL, 10) : 0);
    return 0;
}
