/* Times bursts of MPI's calls, OpenMP's or NVTX's: build it with -DWITH_MPI -D_GNU_SOURCE, -fopenmp or -DWITH_NVTX.
 * Prints the nanoseconds of CPU time for an event in each round, or those that are added to a call of MPI. */
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { EVENTS_PER_STEP = 2 };

#ifndef STEPS
#define STEPS 5000
#define ROUNDS 15
#define PAUSE_US 20000
#endif

static int rank;

#if defined(WITH_MPI)
#include <dlfcn.h>
#include <mpi.h>
static int size;
/* As linked, and straight from MPI's library. */
static __typeof__(MPI_Send) *sends[2] = { MPI_Send };
static __typeof__(MPI_Recv) *receives[2] = { MPI_Recv };
static int is_plain;

static void burst(void)
{
    for (int i = 0, token = 0; i < STEPS; i++) {
        if (rank)
            receives[is_plain](&token, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        sends[is_plain](&token, 1, MPI_INT, size - 1 - rank, 0, MPI_COMM_WORLD);
        if (!rank)
            receives[is_plain](&token, 1, MPI_INT, size - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}
#elif defined(WITH_NVTX)
#include <nvtx3/nvToolsExt.h>
static void burst(void)
{
    for (int i = 0; i < STEPS; i++) {
        nvtxRangePushA("step");
        nvtxRangePop();
    }
}
#else
static void burst(void)
{
    for (int i = 0; i < STEPS; i++) {
#pragma omp for nowait
        for (int j = 0; j < 2; j++)
            __asm__ volatile("");
    }
}
#endif

static double cpu_ns(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec * 1e9 + (double)used.tv_nsec;
}

static double time_burst(void)
{
    usleep(PAUSE_US);
    double start = cpu_ns();
    burst();
    return (cpu_ns() - start) / STEPS / EVENTS_PER_STEP;
}

int main(void)
{
#ifdef WITH_MPI
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    Dl_info place;
    dladdr((void *)MPI_Get_version, &place);
    void *library = dlopen(place.dli_fname, RTLD_LAZY);
    sends[1] = (__typeof__(MPI_Send) *)dlsym(library, "MPI_Send");
    receives[1] = (__typeof__(MPI_Recv) *)dlsym(library, "MPI_Recv");
#endif
    for (int round = 0; round < ROUNDS; round++) {
        double ns = time_burst();
#ifdef WITH_MPI
        /* In turns, as a virtual machine's cores move between caches, which triples the time of a plain ping-pong. */
        is_plain = 1;
        ns -= time_burst();
        is_plain = 0;
#endif
        if (!rank)
            printf("%.2f\n", ns);
    }
#ifdef WITH_MPI
    MPI_Finalize();
#endif
}
