/* Times bursts of MPI's calls, OpenMP's or NVTX's: build it with -DWITH_MPI, -fopenmp or -DWITH_NVTX. Prints the
 * nanoseconds of CPU time for a call or an event in each round. */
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
#include <mpi.h>
static int size;

static void burst(void)
{
    for (int i = 0, token = 0; i < STEPS; i++) {
        if (rank)
            MPI_Recv(&token, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Send(&token, 1, MPI_INT, size - 1 - rank, 0, MPI_COMM_WORLD);
        if (!rank)
            MPI_Recv(&token, 1, MPI_INT, size - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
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

int main(void)
{
#ifdef WITH_MPI
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
#endif
    for (int round = 0; round < ROUNDS; round++) {
        usleep(PAUSE_US);
        double start = cpu_ns();
        burst();
        if (!rank)
            printf("%.2f\n", (cpu_ns() - start) / STEPS / EVENTS_PER_STEP);
    }
#ifdef WITH_MPI
    MPI_Finalize();
#endif
}
