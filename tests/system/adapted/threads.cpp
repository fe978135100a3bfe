/* For two ranks of four threads. Each thread swaps 100 messages with the other rank, all under the same tag. One more
 * goes each way on a communicator that is freed while a call waits on it. */
#include <mpi.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

enum { THREADS = 4, ROUNDS = 100 };

static int peer;

static void *swap(void *)
{
    for (int round = 0, out = 0, in; round < ROUNDS; round++) {
        MPI_Request requests[2];
        MPI_Isend(&out, 1, MPI_INT, peer, 0, MPI_COMM_WORLD, &requests[0]);
        if (round % 25 == 0)
            MPI_Recv(&in, 1, MPI_INT, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        else
            MPI_Irecv(&in, 1, MPI_INT, round % 5 ? peer : MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &requests[1]);
        for (int is_done = 0; !is_done; sched_yield())
            MPI_Testall(round % 25 ? 2 : 1, requests, &is_done, MPI_STATUSES_IGNORE);
    }
    return NULL;
}

static void *asks(void *comm)
{
    int out = 0, in;
    MPI_Sendrecv(&out, 1, MPI_INT, peer, 0, &in, 1, MPI_INT, peer, 0, *(MPI_Comm *)comm, MPI_STATUS_IGNORE);
    return NULL;
}

static void free_while_in_use(int rank)
{
    MPI_Comm comm;
    pthread_t thread;
    int value;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    if (rank == 0)
        pthread_create(&thread, NULL, asks, &comm);
    else
        MPI_Recv(&value, 1, MPI_INT, peer, 0, comm, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        MPI_Comm_free(&comm);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        pthread_join(thread, NULL);
    } else {
        MPI_Send(&value, 1, MPI_INT, peer, 0, comm);
        MPI_Comm_free(&comm);
    }
}

int main(void)
{
    int level, rank;
    pthread_t threads[THREADS];
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
    if (level != MPI_THREAD_MULTIPLE)
        abort();
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    peer = 1 - rank;
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, swap, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    free_while_in_use(rank);
    MPI_Finalize();
}
