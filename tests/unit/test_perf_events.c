/* A session's perf events outlast the helper that maps their rings, and go with their threads. */
#include "tests/unit/suite.h"

#include "base/memory.h"
#include "daemon/sampling/linux/events.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static size_t mapped_bytes(const struct sea_perf_events *events)
{
    return (size_t)getpagesize() + events->ring_bytes;
}

static void **map_and_connect(struct sea_perf_events *events)
{
    void **mappings = NULL;
    SEA_EACH(ring, events->rings) {
        arrput(mappings, mmap(NULL, mapped_bytes(events), PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0));
        ck_assert_ptr_ne(arrlast(mappings), MAP_FAILED);
    }
    sea_perf_events_connect(events);
    return mappings;
}

static void unmap(const struct sea_perf_events *events, void **mappings)
{
    SEA_EACH(memory, mappings)
        munmap(*memory, mapped_bytes(events));
    arrfree(mappings);
}

static size_t left_after_pruning(struct sea_perf_events *events)
{
    sea_perf_events_prune(events);
    return arrlenu(events->fds);
}

START_TEST(only_the_events_of_ended_threads_are_pruned)
{
    int go[2];
    ck_assert_int_eq(pipe(go), 0);
    pid_t child = fork();
    if (!child) {
        close(go[1]);
        _exit((int)read(go[0], &(char){ 0 }, 1));
    }
    struct sea_perf_events events = { .hz = 100, .uid = SEA_ANY_USER };
    ck_assert_int_eq(sea_perf_events_open(&events), 0);
    ck_assert_int_eq(sea_perf_events_attach(&events, child, false), 0);
    size_t count = arrlenu(events.fds);
    ck_assert_uint_gt(count, 0);

    unmap(&events, map_and_connect(&events)); /* the helper dies, which the daemon learns later */
    ck_assert_uint_eq(left_after_pruning(&events), count);
    events.is_connected = false;
    ck_assert_uint_eq(left_after_pruning(&events), count);
    ck_assert_uint_eq(left_after_pruning(&events), count);
    void **mappings = map_and_connect(&events);
    ck_assert_uint_eq(left_after_pruning(&events), count);
    ck_assert_uint_eq(left_after_pruning(&events), count);

    close(go[1]);
    ck_assert_int_eq(waitpid(child, NULL, 0), child);
    sea_perf_events_prune(&events);
    ck_assert_uint_eq(left_after_pruning(&events), 0);
    unmap(&events, mappings);
    sea_perf_events_close(&events);
}
END_TEST

int main(void)
{
    enum { SKIPPED = 77 }; /* SKIP_RETURN_CODE in CMakeLists.txt */
    setenv("SEATRACE_OPENER", "/nonexistent", 1);
    struct sea_perf_events events = { .hz = 100, .uid = SEA_ANY_USER };
    int rc = sea_perf_events_open(&events);
    sea_perf_events_close(&events);
    if (rc < 0) {
        puts("skipped: this user may not use perf events");
        return SKIPPED;
    }
    return sea_run_tests(__FILE__, (const TTest *[]){ only_the_events_of_ended_threads_are_pruned, NULL });
}
