/* What can go wrong only in the call that loads the collector. */
#include "scenario.h"

#include <sys/wait.h>

static void *work(void *unused)
{
    task("work");
    return unused;
}

static void formatted(void)
{
    __itt_string_handle *format = name_of("n=%d s=%s");
    for (int i = 0; i < 2; i++)
        __itt_formatted_metadata_add(domain, format, 7, "text");
}

/* The daemon is stopped, so the other thread stays in its first call, waiting for an answer. */
static void forks(void)
{
    pthread_t thread = start_thread(work, NULL);
    while (access("/proc/self/fd/60", F_OK) != 0)
        usleep(100);
    if (fork() == 0) {
        alarm(60);
        CHECK(__itt_get_collection_state() == __itt_collection_init_successful);
        task("in child");
        _exit(0);
    }
    int status;
    CHECK(wait(&status) > 0 && status == 0);
    pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
    CHECK(argc > 1);
    domain = __itt_domain_create("test");
    (strcmp(argv[1], "forks") == 0 ? forks : formatted)();
    return 0;
}
