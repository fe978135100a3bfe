/* For three ranks. Each passes 8 messages of 100 ints to the next, each in another way, and then waits for late ones.
 * With MPI 4, two more go from rank 1 to rank 0. */
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { COUNT = 100, NAP_US = 150000 };

static int out[COUNT], in[4][COUNT];
static double outside, inside;
static int *arrivals; /* the ranks share it */

#if MPI_VERSION < 4 /* as mpi4py does, it uses these if the loader finds them */
extern "C" __attribute__((weak)) int MPI_Gatherv_c(const void *, MPI_Count, MPI_Datatype, void *, const MPI_Count *,
                                                   const MPI_Aint *, MPI_Datatype, int, MPI_Comm);
extern "C" __attribute__((weak)) int MPI_Ineighbor_alltoallv_c(const void *, const MPI_Count *, const MPI_Aint *,
                                                               MPI_Datatype, void *, const MPI_Count *,
                                                               const MPI_Aint *, MPI_Datatype, MPI_Comm, MPI_Request *);
#endif

static void share_arrivals(void)
{
    int fd = open("arrivals", O_RDWR | O_CREAT, 0600);
    if (ftruncate(fd, sizeof(*arrivals)) < 0)
        abort();
    arrivals = (int *)mmap(NULL, sizeof(*arrivals), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
}

/* The late rank begins its nap once the others are about to wait for it. */
static void nap_if(bool is_late)
{
    static int meetings;
    int all = 3 * ++meetings;
    __atomic_add_fetch(arrivals, 1, __ATOMIC_SEQ_CST);
    if (!is_late)
        return;
    outside -= MPI_Wtime();
    while (__atomic_load_n(arrivals, __ATOMIC_SEQ_CST) < all)
        usleep(1000);
    usleep(NAP_US);
    outside += MPI_Wtime();
}

#define TIMED(call) (inside -= MPI_Wtime(), call, inside += MPI_Wtime())

static void pass_around(MPI_Comm comm, int next, int previous)
{
    MPI_Request requests[4];
    MPI_Status status;
    int index, is_cancelled;
    MPI_Sendrecv(out, COUNT, MPI_INT, next, 1, in[0], COUNT, MPI_INT, previous, 1, comm, MPI_STATUS_IGNORE);

    MPI_Irecv(in[0], COUNT, MPI_INT, previous, 2, comm, &requests[0]);
    MPI_Cancel(&requests[0]);
    MPI_Wait(&requests[0], &status);
    MPI_Test_cancelled(&status, &is_cancelled);
    if (!is_cancelled)
        abort();
    MPI_Barrier(comm);

    MPI_Irecv(in[0], COUNT, MPI_INT, previous, 2, comm, &requests[0]);
    MPI_Irecv(in[1], COUNT, MPI_INT, previous, 2, comm, &requests[1]);
    MPI_Isend(out, COUNT, MPI_INT, next, 2, comm, &requests[2]);
    MPI_Issend(out, COUNT, MPI_INT, next, 2, comm, &requests[3]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);

    MPI_Irecv(in[0], COUNT, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &requests[0]);
    MPI_Send(out, COUNT, MPI_INT, next, 3, comm);
    MPI_Waitany(1, requests, &index, &status);
    if (status.MPI_SOURCE != previous || status.MPI_TAG != 3)
        abort();

    MPI_Recv_init(in[0], COUNT, MPI_INT, MPI_ANY_SOURCE, 4, comm, &requests[0]);
    MPI_Send_init(out, COUNT, MPI_INT, next, 4, comm, &requests[1]);
    for (int round = 0; round < 3; round++) {
        MPI_Startall(2, requests);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);

    MPI_Message message;
    MPI_Isend(out, COUNT, MPI_INT, next, 5, comm, &requests[0]);
    MPI_Mprobe(previous, 5, comm, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(in[0], COUNT, MPI_INT, &message, MPI_STATUS_IGNORE);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    MPI_Sendrecv(out, COUNT, MPI_INT, MPI_PROC_NULL, 6, in[0], COUNT, MPI_INT, MPI_PROC_NULL, 6, comm, &status);
}

static void write_and_put(int rank)
{
    MPI_File file;
    MPI_File_open(MPI_COMM_WORLD, "written", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    MPI_File_write_at(file, rank * (MPI_Offset)sizeof(out), out, COUNT, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    MPI_Win window;
    void *memory;
    MPI_Win_allocate(sizeof(out), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);
    MPI_Win_fence(0, window);
    MPI_Put(out, COUNT, MPI_INT, (rank + 1) % 3, 0, COUNT, MPI_INT, window);
    nap_if(rank == 2);
    TIMED(MPI_Win_fence(0, window));
    MPI_Win_free(&window);
}

static void use_long_counts(int rank)
{
    const MPI_Count counts[] = { 1, 1, 1 };
    const MPI_Aint places[] = { 2, 1, 0 };
    int got[3] = { -1, -1, -1 }, three = 3, yes = 1, own[3] = { rank, rank, rank };
    MPI_Gatherv_c(&rank, 1, MPI_INT, got, rank ? (MPI_Count *)8 : counts, places, MPI_INT, 0, MPI_COMM_WORLD);
    if (!rank && (got[0] != 2 || got[1] != 1 || got[2] != 0))
        abort();
    MPI_Comm ring;
    MPI_Request request;
    MPI_Cart_create(MPI_COMM_WORLD, 1, &three, &yes, 0, &ring);
    MPI_Ineighbor_alltoallv_c(own, counts, places, MPI_INT, got, counts, places, MPI_INT, ring, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (got[2] != (rank + 2) % 3 || got[1] != (rank + 1) % 3)
        abort();
}

/* Rank 1 is late for the second start of a persistent collective, or else for a non-blocking one. */
static void start_and_complete(int rank)
{
    MPI_Request request;
#if MPI_VERSION >= 4
    if (rank < 2) {
        MPI_Isendrecv(out, 1, MPI_INT, rank ? 0 : MPI_PROC_NULL, 8, in[0], 1, MPI_INT, rank ? MPI_PROC_NULL : 1, 8,
                      MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        if (rank)
            MPI_Psend_init(out, 4, 5, MPI_INT, 0, 7, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
        else
            MPI_Precv_init(in[0], 4, 5, MPI_INT, 1, 7, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
        MPI_Start(&request);
        if (rank)
            MPI_Pready_range(0, 3, request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Request_free(&request);
    }
    MPI_Allreduce_init(out, in[0], 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    for (int round = 0; round < 2; round++) {
        nap_if(round && rank == 1);
        MPI_Start(&request);
        TIMED(MPI_Waitsome(1, &request, &in[1][0], &in[1][1], MPI_STATUSES_IGNORE));
    }
    MPI_Request_free(&request);
#else
    nap_if(rank == 1);
    MPI_Iallreduce(out, in[0], 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    TIMED(MPI_Waitsome(1, &request, &in[1][0], &in[1][1], MPI_STATUSES_IGNORE));
#endif
}

int main(int argc, char **argv)
{
    int rank, reversed_rank, sum = 1;
    MPI_Comm reversed;
    share_arrivals();
    MPI_Init(&argc, &argv);
    double start = MPI_Wtime();
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    MPI_Comm_rank(reversed, &reversed_rank);
    pass_around(reversed, (reversed_rank + 2) % 3, (reversed_rank + 1) % 3);
    MPI_Comm_free(&reversed);
    write_and_put(rank);
    if (argc > 1)
        use_long_counts(rank);
    start_and_complete(rank);

    nap_if(rank == 2);
    TIMED(MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD));
    nap_if(rank == 1);
    if (rank == 1)
        MPI_Send(&sum, 1, MPI_INT, 0, 7, MPI_COMM_WORLD);
    if (rank == 0)
        TIMED(MPI_Recv(&sum, 1, MPI_INT, MPI_ANY_SOURCE, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    double awake = MPI_Wtime() - start - outside;
    MPI_Finalize();
    printf("%d %d %.6f %.6f\n", rank, sum, inside, awake); /* its time in MPI lies between the last two */
}
