#include "client/seactl/os/linux/ancestor.h"

#include "base/linux/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

/* The kernel decides which processes we may read. */
static void *serve(void *argument)
{
    int socket = (int)(intptr_t)argument;
    for (int32_t pid; TEMP_FAILURE_RETRY(recv(socket, &pid, sizeof(pid), 0)) == sizeof(pid);) {
        char path[32];
        snprintf(path, sizeof(path), "/proc/%d/mem", pid);
        int fd = pid == getpid() ? -1 : open(path, O_RDONLY | O_CLOEXEC);
        sea_send_with_fd(socket, &pid, sizeof(pid), fd, 0);
        if (fd >= 0)
            close(fd);
    }
    close(socket);
    return NULL;
}

void sea_serve_as_ancestor(int socket)
{
    sigset_t all, original;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &original); /* the first thread waits for signals */
    pthread_t thread;
    if (pthread_create(&thread, NULL, serve, (void *)(intptr_t)socket) == 0) // NOLINT(performance-no-int-to-ptr)
        pthread_detach(thread);
    else
        close(socket);
    pthread_sigmask(SIG_SETMASK, &original, NULL);
}
