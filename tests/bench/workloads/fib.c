/* Usage: fib N. Prints the calls that it made, and the nanoseconds of CPU time for each. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static volatile long calls;

__attribute__((noinline)) static int fib(int n)
{
    int result = n < 2 ? n : fib(n - 1) + fib(n - 2);
    calls++;
    return result;
}

int main(int argc, char **argv)
{
    clock_t start = clock();
    fib(argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0);
    printf("%ld %f\n", calls, 1e9 * (double)(clock() - start) / CLOCKS_PER_SEC / (double)calls);
    return 0;
}
