/* In each of 4 regions thread 1 works for 50 ms, and thread 0 waits for it. Then come tasks, a loop and locks. */
#include <omp.h>
#include <stdio.h>
#include <unistd.h>

static _Atomic int steps;

/* The 50 ms begin once the other thread has taken that step, however late it is. */
static void work_after(int step)
{
    while (steps < step)
        usleep(100);
    usleep(50000);
}

__attribute__((noinline)) static void uneven(void)
{
    for (int i = 0; i < 4; i++) {
#pragma omp parallel num_threads(2)
        if (omp_get_thread_num() == 1)
            work_after(i + 1);
        else
            steps++;
    }
}

int main(void)
{
    int value = 0, sum = 0;
    omp_lock_t lock;
    omp_init_lock(&lock);
    uneven();
#pragma omp parallel num_threads(2)
    {
#pragma omp single
        {
#pragma omp task depend(out : value) shared(value)
            {
                work_after(5);
                value = 1;
            }
#pragma omp task depend(inout : value) shared(value)
            value *= 10;
            steps++;
        }
#pragma omp for schedule(dynamic) reduction(+ : sum)
        for (int i = 0; i < 10; i++)
            sum += i;
#pragma omp critical
        usleep(20000);
        if (omp_get_thread_num() == 0)
            omp_set_lock(&lock);
#pragma omp barrier
        if (omp_get_thread_num() == 1)
            value += omp_test_lock(&lock);
    }
#pragma omp parallel for num_threads(2) schedule(dynamic)
    for (int i = 0; i < 2; i++)
        usleep(1000);
    printf("%d %d\n", value, sum);
}
