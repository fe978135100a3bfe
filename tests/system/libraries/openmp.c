/* An ordinary OpenMP program. It knows nothing of ITT. */
#include <stdio.h>

int main(void)
{
    long sum = 0;
    for (int round = 0; round < 5; round++) {
#pragma omp parallel for num_threads(2) schedule(static)
        for (int i = 0; i < 8; i++) {
#pragma omp critical
            sum += i;
        }
    }
    printf("%ld\n", sum);
}
