/* Usage: bench_switch_storm ROUNDS. Two processes on one CPU pass a byte to and fro. Prints the nanoseconds taken. */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static long long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void pass_on(int in, int out, long rounds)
{
    for (char byte = 0; rounds > 0; rounds--)
        if (read(in, &byte, 1) != 1 || write(out, &byte, 1) != 1)
            _exit(EXIT_FAILURE);
}

int main(int argc, char **argv)
{
    long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(sched_getcpu(), &cpus);
    int there[2], back[2];
    if (sched_setaffinity(0, sizeof(cpus), &cpus) < 0 || pipe(there) < 0 || pipe(back) < 0 ||
        write(back[1], "", 1) != 1)
        return EXIT_FAILURE;
    pid_t child = fork();
    if (child <= 0) {
        pass_on(there[0], back[1], child == 0 ? rounds : 0);
        return child == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
    }
    long long start = now_ns();
    pass_on(back[0], there[1], rounds);
    printf("%lld\n", now_ns() - start);
    return waitpid(child, NULL, 0) == child ? EXIT_SUCCESS : EXIT_FAILURE;
}
