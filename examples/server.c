/* Stands in for a server with a rare stall: a request takes well under a millisecond, unless the cache is being
 * compacted. Usage: server SECONDS */
#include <pthread.h>
#include <seatrace.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static volatile unsigned checksum;

__attribute__((noinline)) static void compute(int steps)
{
    for (int i = 0; i < steps; i++)
        checksum = checksum * 31 + 7;
}

__attribute__((noinline)) static void look_up(void)
{
    SEA_FUNCTION();
    pthread_mutex_lock(&cache_lock);
    compute(10000);
    pthread_mutex_unlock(&cache_lock);
}

static void serve(int number)
{
    SEA_SCOPE("request");
    sea_region_arg("number", sea_of_int(number));
    look_up();
    compute(100000);
}

static void *compact_now_and_then(void *unused)
{
    sea_set_thread_name("compactor");
    for (;;) {
        usleep(500 * 1000);
        SEA_SCOPE("compact");
        pthread_mutex_lock(&cache_lock);
        usleep(300 * 1000); /* as if it wrote to the disk */
        pthread_mutex_unlock(&cache_lock);
    }
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t compactor;
    if (argc != 2 || pthread_create(&compactor, NULL, compact_now_and_then, NULL) != 0)
        return 2;
    time_t end = time(NULL) + strtol(argv[1], NULL, 10);
    for (int number = 0; time(NULL) <= end; number++) {
        serve(number);
        usleep(1000);
    }
    return 0;
}
