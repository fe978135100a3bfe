/* crowd PROCESSES EVENTS_PER_SECOND SECONDS: that many processes, which together emit at that rate. */
#include "tests/bench/workloads/timing.h"

#include <ittnotify.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TURNS_PER_SECOND = 20, TURN_NS = 1000000000 / TURNS_PER_SECOND };

static void emit(int64_t first_turn_ns, long turns, long tasks_per_turn)
{
    __itt_thread_set_name("one of many");
    __itt_domain *domain = __itt_domain_create("bench");
    __itt_string_handle *name = __itt_string_handle_create("work");
    for (long turn = 0; turn < turns; turn += tasks_per_turn ? 1 : turns) {
        int64_t due_ns = first_turn_ns + (tasks_per_turn ? turn : turns) * TURN_NS;
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &(struct timespec){ due_ns / 1000000000, due_ns % 1000000000 },
                        NULL);
        for (long i = 0; i < tasks_per_turn; i++) {
            __itt_task_begin(domain, __itt_null, __itt_null, name);
            __itt_task_end(domain);
        }
    }
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    long processes = strtol(argv[1], NULL, 10), rate = strtol(argv[2], NULL, 10), seconds = strtol(argv[3], NULL, 10);
    int64_t start_ns = now_ns() + 1000000000; /* all have started by then */
    for (long i = 0; i < processes; i++) {
        if (fork() == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            emit(start_ns + i * TURN_NS / processes, seconds * TURNS_PER_SECOND,
                 rate / processes / TURNS_PER_SECOND / 2);
            return EXIT_SUCCESS;
        }
    }
    int status, failures = 0;
    while (wait(&status) > 0)
        failures += status != 0;
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
