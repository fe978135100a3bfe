/* A program that was written for Intel SEAPI. */
#include "scenario.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

/* Each argument is a task's name, "DOMAIN/NAME", or "COMMAND=VALUE". Prints its pid. */
static void steps(void)
{
    for (char **step = scenario_arguments; *step; step++) {
        char *cut = strpbrk(*step, "=/"), separator = *(cut ? cut : "");
        if (cut)
            *cut = '\0';
        if (separator == '=') {
            __itt_metadata_str_add(domain, __itt_null, name_of(*step), cut + 1, 0);
        } else if (separator == '/') {
            __itt_domain *other = __itt_domain_create(*step);
            __itt_task_begin(other, __itt_null, __itt_null, name_of(cut + 1));
            __itt_task_end(other);
        } else {
            task(*step);
        }
    }
    printf("%d\n", getpid());
}

static volatile sig_atomic_t children_ended;

static void count_child(int number)
{
    (void)number;
    children_ended++;
}

/* The child's first call starts its recorder, after the handler is set and with a pipe open. */
static void watches_its_children(void)
{
    task("parent");
    pid_t child = fork();
    if (child) {
        int status;
        CHECK(wait(&status) == child && status == 0);
        return;
    }
    int ends[2];
    CHECK(pipe(ends) == 0 && prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
    signal(SIGCHLD, count_child);
    errno = EDOM;
    task("child");
    CHECK(errno == EDOM);
    CHECK(waitpid(-1, NULL, WNOHANG | __WALL) < 0 && errno == ECHILD && !children_ended);
    close(ends[1]);
    CHECK(read(ends[0], &(char){ 0 }, 1) == 0);
    int adopts = 0;
    CHECK(prctl(PR_GET_CHILD_SUBREAPER, &adopts) == 0 && adopts);
}

static void crashes(void)
{
    tasks("work", 1000);
    begin("last");
    raise(SIGKILL);
}

static void ages(void)
{
    begin("lasting");
    task("old");
    for (int i = 0; i < 30; i++) {
        usleep(100000);
        task("newer");
    }
    task("newest");
    end();
}

static void closes_descriptors(void)
{
    task("before");
    closefrom(STDERR_FILENO + 1);
    task("after");
    __itt_metadata_str_add(domain, __itt_null, name_of("__sea_set_folder"), "moved/trace", 0);
    task("elsewhere");
}

static void for_systrace(void)
{
    __itt_counter depth = __itt_counter_create("depth", "test");
    __itt_counter load = __itt_counter_create_typed("load", "test", __itt_metadata_double);
    __itt_id id = __itt_id_make(&id, 0);
    begin("a|b\nc");
    __itt_task_begin_overlapped(domain, id, __itt_null, name_of("async"));
    __itt_counter_inc_delta(depth, 5);
    __itt_counter_dec(depth);
    __itt_counter_set_value(load, &(double){ -2.75 });
    begin("inner");
    usleep(1000);
    end();
    end();
    __itt_task_end_overlapped(domain, id);
    __itt_metadata_str_add(domain, __itt_null, name_of("__sea_ftrace_sync"), "", 0);
}

SCENARIOS(SCENARIO(steps), SCENARIO(watches_its_children), SCENARIO(crashes), SCENARIO(ages),
          SCENARIO(closes_descriptors), SCENARIO(for_systrace))
