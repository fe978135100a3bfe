/* A message to a rank that runs untraced would hang the job, so the ranks first find each other through MPI's name
 * service. Rank 0 publishes the job's id, each other rank answers, and rank 0 says whether all did. */
#include "client/adapters/mpi/clocks.h"

#include "client/adapters/common/hash.h"
#include "client/adapters/mpi/library.h"
#include "client/adapters/mpi/table.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>

enum { PATIENCE_SECONDS = 3, ROUNDS = 20, MAX_NAME_BYTES = 128, MAX_PORT_BYTES = 1024, VERDICT = -1 };

static word comm; /* a copy of MPI_COMM_WORLD, if every rank is traced */

static int64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
    for (; text && *text; text++)
        hash = sea_hash_pair(hash, (unsigned char)*text);
    return hash;
}

static const char *name_for(int rank, char name[static MAX_NAME_BYTES])
{
    uint64_t launch =
        hash_text(hash_text(hash_text(0, getenv("PMIX_NAMESPACE")), getenv("SLURM_JOB_ID")), getenv("SLURM_STEP_ID"));
    snprintf(name, MAX_NAME_BYTES, "seatrace-%" PRIx64 "-%d", rank ? sea_mpi.job : launch, rank);
    return name;
}

static bool publish(int rank, uint64_t value)
{
    char name[MAX_NAME_BYTES], port[MAX_PORT_BYTES];
    snprintf(port, sizeof(port), "%" PRIu64, value);
    return SEA_MPI(Publish_name, name_for(rank, name), sea_mpi.null_info, port) == 0;
}

/* 0 if the deadline passes. */
static uint64_t look_up(int rank, int64_t deadline)
{
    char name[MAX_NAME_BYTES], port[MAX_PORT_BYTES];
    for (useconds_t pause = 500; SEA_MPI(Lookup_name, name_for(rank, name), sea_mpi.null_info, port);) {
        if (now() > deadline)
            return 0;
        usleep(pause);
        pause += pause < 50000 ? pause / 2 : 0;
    }
    return strtoull(port, NULL, 10);
}

static bool are_all_traced(void)
{
    enum { NO = 1, YES };
    int64_t deadline = now() + PATIENCE_SECONDS * INT64_C(1000000000);
    if (sea_mpi.rank)
        return (sea_mpi.job = look_up(0, deadline)) && publish(sea_mpi.rank, YES) && look_up(VERDICT, INT64_MAX) == YES;
    uint64_t job = sea_mpi.job = sea_message_id() | 1;
    if (!publish(0, job)) {
        sea_mpi.job = 0;
        return false;
    }
    int rank = 1;
    while (rank < sea_mpi.size && look_up(rank, deadline))
        rank++;
    return publish(VERDICT, rank == sea_mpi.size ? YES : NO) && rank == sea_mpi.size;
}

static void send_to(int rank, const void *data, size_t bytes)
{
    SEA_MPI(Send, data, bytes, sea_mpi.byte, rank, 0, comm);
}

/* It yields, as ranks may share a core. */
static void receive_from(int rank, void *data, size_t bytes)
{
    for (int has_come = 0; !SEA_MPI(Iprobe, rank, 0, comm, &has_come, sea_mpi.status_ignore) && !has_come;)
        sched_yield();
    SEA_MPI(Recv, data, bytes, sea_mpi.byte, rank, 0, comm, sea_mpi.status_ignore);
}

struct offset {
    int64_t ns, error_ns; /* rank 0's reading less the rank's own */
    int64_t at_ns;        /* on the rank's own clock */
};

/* The same for processes that read the same clock. */
static uint64_t clock_id(void)
{
    char boot[64] = "";
    struct stat space = { 0 };
    int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return sea_message_id() | 1;
    (void)!read(fd, boot, sizeof(boot) - 1);
    close(fd);
    stat("/proc/self/ns/time", &space);
    return sea_hash_pair(hash_text(0, boot), space.st_ino);
}

/* The quickest round trip bounds the error. */
static struct offset measure(int rank)
{
    struct offset best = { .error_ns = INT64_MAX };
    for (int round = 0; round < ROUNDS; round++) {
        int64_t before = now(), theirs = 0;
        send_to(rank, &(struct offset){ .error_ns = -1 }, sizeof(best));
        receive_from(rank, &theirs, sizeof(theirs));
        int64_t half = (now() - before) / 2;
        if (half < best.error_ns)
            best = (struct offset){ before + half - theirs, half, theirs };
    }
    return best;
}

/* Ranks with one clock get one measurement, which keeps their events in order. */
static struct offset lead(void)
{
    struct sea_table measured = { 0 }; /* by clock, the first rank that has it, from 1 */
    struct offset *offsets = calloc((size_t)sea_mpi.size, sizeof(*offsets));
    for (int rank = 0; rank < sea_mpi.size; rank++) {
        uint64_t id = rank ? 0 : clock_id();
        if (rank)
            receive_from(rank, &id, sizeof(id));
        struct sea_table_entry *first = offsets ? sea_table_add(&measured, id) : NULL;
        struct offset offset = first && first->number ? offsets[first->number - 1]
                               : rank                 ? measure(rank)
                                                      : (struct offset){ .at_ns = now() };
        if (first && !first->number) {
            first->number = (uint64_t)rank + 1;
            offsets[rank] = offset;
        }
        if (rank)
            send_to(rank, &offset, sizeof(offset));
    }
    free(offsets);
    free(measured.entries);
    return (struct offset){ .at_ns = now() };
}

static struct offset follow(void)
{
    uint64_t id = clock_id();
    send_to(0, &id, sizeof(id));
    for (struct offset offset = { 0 };;) {
        receive_from(0, &offset, sizeof(offset));
        if (offset.error_ns >= 0)
            return offset;
        int64_t reading = now();
        send_to(0, &reading, sizeof(reading));
    }
}

static void report_offset(void)
{
    struct offset offset = sea_mpi.rank ? follow() : lead();
    const sea_argument arguments[] = {
        { sea_handle_of_name(SEA_MPI_DOMAIN, "offset_ns"), sea_of_int(offset.ns) },
        { sea_handle_of_name(SEA_MPI_DOMAIN, "error_ns"), sea_of_int(offset.error_ns) },
        { sea_handle_of_name(SEA_MPI_DOMAIN, "at_ns"), sea_of_int(offset.at_ns) },
        { sea_handle_of_name(SEA_MPI_DOMAIN, "job"), sea_of_int((int64_t)sea_mpi.job) },
    };
    sea_instant(sea_handle_of_name(SEA_MPI_DOMAIN, "clock offset"), arguments, sizeof(arguments) / sizeof(*arguments));
}

/* A name that is not there yet is an error, which by default ends the job. */
static bool ask_without_errors(bool (*ask)(void))
{
    word comms[] = { sea_mpi.world, sea_mpi.self }, handlers[2] = { 0 };
    for (size_t i = 0; i < 2; i++) {
        SEA_MPI(Comm_get_errhandler, comms[i], &handlers[i]);
        SEA_MPI(Comm_set_errhandler, comms[i], sea_mpi.errors_return);
    }
    bool answer = ask();
    for (size_t i = 0; i < 2; i++) {
        SEA_MPI(Comm_set_errhandler, comms[i], handlers[i]);
        SEA_MPI(Errhandler_free, &handlers[i]);
    }
    return answer;
}

void sea_mpi_start_clocks(void)
{
    if (sea_mpi.size == 1) {
        sea_mpi.job = sea_message_id();
    } else if (ask_without_errors(are_all_traced)) {
        SEA_MPI(Comm_dup, sea_mpi.world, &comm);
        report_offset();
    } else if (!sea_mpi.rank || !sea_mpi.job) {
        sea_adapter_say("the ranks' clocks are not compared, as a rank is untraced or MPI has no name service");
    }
}

void sea_mpi_finish_clocks(void)
{
    if (!comm)
        return;
    report_offset();
    SEA_MPI(Comm_free, &comm);
}
