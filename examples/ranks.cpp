/* Gives each rank more work than the one before, so all wait for the last. See docs/guides/mpi-and-openmp.md. */
#include <mpi.h>

__attribute__((noinline)) static double relax(int cells)
{
    double residual = 0;
    for (int cell = 1; cell <= cells; cell++)
        residual += 1.0 / cell;
    return residual;
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 20; step++) {
        double residual = relax(2000000 * (1 + 3 * rank));
        MPI_Allreduce(MPI_IN_PLACE, &residual, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
