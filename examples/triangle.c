/* Sums a triangle with a static schedule, so the last thread has most of the work. See docs/guides/mpi-and-openmp.md.
 */
#include <stdio.h>

int main(void)
{
    double sum = 0;
#pragma omp parallel for schedule(static) reduction(+ : sum)
    for (int row = 0; row < 20000; row++)
        for (int column = 0; column < row; column++)
            sum += 1.0 / (1 + row + column);
    printf("%.0f\n", sum);
    return 0;
}
