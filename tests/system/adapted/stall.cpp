/* Of 60 requests, one finds the cache locked by a janitor, who sweeps it for 200 ms. */
#include "blocked.h"

#include <pthread.h>
#include <seatrace.h>
#include <semaphore.h>
#include <time.h>

static pthread_mutex_t cache = PTHREAD_MUTEX_INITIALIZER;
static sem_t locked;

static long now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void *sweep(void *unused)
{
    sea_set_thread_name("janitor");
    SEA_SCOPE("sweep");
    pthread_mutex_lock(&cache);
    sem_post(&locked);
    wait_until_main_blocks_on(&cache, sizeof(cache));
    for (long end = now_ms() + 200; now_ms() < end;)
        continue;
    pthread_mutex_unlock(&cache);
    return unused;
}

int main(void)
{
    pthread_t janitor;
    sem_init(&locked, 0, 0);
    for (int i = 0; i < 60; i++) {
        if (i == 30) {
            pthread_create(&janitor, NULL, sweep, NULL);
            sem_wait(&locked);
        }
        SEA_SCOPE("request");
        SEA_SCOPE("lookup");
        pthread_mutex_lock(&cache);
        pthread_mutex_unlock(&cache);
    }
    pthread_join(janitor, NULL);
}
