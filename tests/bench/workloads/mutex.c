/* Prints the nanoseconds of CPU time to lock and unlock a free mutex: alone, and then once there has been a thread. */
#include <pthread.h>
#include <stdio.h>
#include <time.h>

enum { ROUNDS = 10000000 };

static void *measure(void *unused)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    clock_t start = clock();
    for (int i = 0; i < ROUNDS; i++) {
        pthread_mutex_lock(&mutex);
        pthread_mutex_unlock(&mutex);
    }
    printf("%f\n", 1e9 * (double)(clock() - start) / CLOCKS_PER_SEC / ROUNDS);
    return unused;
}

int main(void)
{
    pthread_t thread;
    measure(NULL);
    return pthread_create(&thread, NULL, measure, NULL) || pthread_join(thread, NULL);
}
