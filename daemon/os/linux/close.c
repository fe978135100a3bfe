/* Closing what a client has had a hand in. close() waits for a FUSE file's server and for a lingering socket's peer,
 * and a connection may hold either in an unread message. So each close has a thread to itself. One thread stays for
 * the next close, as starting one takes ten times as long as waking it. */
#include "daemon/os/os.h"

#include "base/memory.h"

#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MAX_THREADS = 1024, STACK_BYTES = 256 << 10 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int *waiting; /* an stb_ds array */
static unsigned threads;
static bool has_idle_thread; /* that nobody has woken yet */
static sem_t is_needed;

static void *close_waiting(void *nothing)
{
    pthread_mutex_lock(&mutex);
    while (arrlen(waiting) || !has_idle_thread) {
        int fd = arrlen(waiting) ? arrpop(waiting) : -1;
        has_idle_thread |= fd < 0;
        pthread_mutex_unlock(&mutex);
        if (fd >= 0) {
            setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){ 0 }, sizeof(struct linger));
            close(fd);
        }
        while (fd < 0 && sem_wait(&is_needed) < 0)
            continue;
        pthread_mutex_lock(&mutex);
    }
    threads--;
    pthread_mutex_unlock(&mutex);
    return nothing;
}

void sea_os_close(int fd)
{
    if (fd < 0)
        return;
    if (fcntl(fd, F_GET_SEALS) >= 0) { /* it is only memory */
        close(fd);
        return;
    }
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_t thread;
    pthread_mutex_lock(&mutex);
    arrput(waiting, fd);
    if (!threads) /* once there is one, one always stays */
        sem_init(&is_needed, 0, 0);
    if (has_idle_thread)
        sem_post(&is_needed);
    else if (threads < MAX_THREADS && pthread_create(&thread, &attributes, close_waiting, NULL) == 0)
        threads++;
    has_idle_thread = false;
    pthread_mutex_unlock(&mutex);
    pthread_attr_destroy(&attributes);
}
