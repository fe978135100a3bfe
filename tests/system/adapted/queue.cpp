/* Two requests are sent at once to one worker, which has slept until then. The first takes 100 ms, and the second none.
 */
#include <pthread.h>
#include <seatrace.h>
#include <semaphore.h>
#include <unistd.h>

static uint64_t ids[3];
static sem_t queued, answered;

static void *work(void *unused)
{
    for (int i = 0; i < 3; i++) {
        sem_wait(&queued);
        sea_message_begin(i == 1 ? "export" : "request", ids[i]);
        if (i == 1) {
            SEA_SCOPE("compress");
            usleep(100000);
        }
        sea_region_end(i == 1 ? "export" : "request");
        sem_post(&answered);
    }
    return unused;
}

int main(void)
{
    pthread_t worker;
    sem_init(&queued, 0, 0);
    sem_init(&answered, 0, 0);
    pthread_create(&worker, NULL, work, NULL);
    for (int i = 0; i < 3; i++) {
        if (i == 1) {
            sem_wait(&answered);
            usleep(400000);
        }
        sea_message_send("job", ids[i] = sea_message_id(), 8, NULL, 0);
        for (int posted = 0; i != 1 && posted <= i / 2; posted++)
            sem_post(&queued);
    }
    pthread_join(worker, NULL);
}
