#include "daemon/symbols/helper/linux/debuginfod.h"

#include "daemon/helpers/linux/message.h"

#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MAX_BUILD_ID_BYTES = 64, PATIENCE_MS = 15000 };

static int downloader = -1;
static bool is_stuck, has_given_up;

static void *end_with_helper(void *unused)
{
    while (poll(&(struct pollfd){ downloader, POLLRDHUP, 0 }, 1, -1) <= 0)
        continue;
    _exit(EXIT_SUCCESS);
    return unused;
}

/* The library is loaded here alone, as it brings in libcurl and dozens of others. */
static _Noreturn void serve(void)
{
    pthread_t watcher;
    close(STDIN_FILENO);
    pthread_create(&watcher, NULL, end_with_helper, NULL);
    void *library = dlopen("libdebuginfod.so.1", RTLD_LAZY);
    void *(*begin)(void) = library ? (void *(*)(void))dlsym(library, "debuginfod_begin") : NULL;
    int (*find)(void *client, const uint8_t *id, int bytes, char **path) =
        library ? (__typeof__(find))dlsym(library, "debuginfod_find_debuginfo") : NULL;
    void *client = begin && find ? begin() : NULL;
    uint8_t id[MAX_BUILD_ID_BYTES];
    for (ssize_t bytes; client && (bytes = recv(downloader, id, sizeof(id), 0)) > 0;) {
        int fd = find(client, id, (int)bytes, NULL);
        sea_send_with_fd(downloader, "", 1, fd, 0);
        if (fd >= 0)
            close(fd);
    }
    _exit(EXIT_SUCCESS);
}

void sea_debuginfod_start(void)
{
    const char *servers = getenv("DEBUGINFOD_URLS");
    int ends[2];
    if (!servers || !*servers || socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) < 0)
        return;
    bool is_child = fork() == 0;
    downloader = ends[is_child];
    close(ends[!is_child]);
    if (is_child)
        serve();
}

int sea_debuginfod_fetch(const uint8_t *build_id, size_t bytes)
{
    int fd = -1;
    if (downloader < 0 || bytes > MAX_BUILD_ID_BYTES)
        return -1;
    is_stuck = is_stuck || sea_send_with_fd(downloader, build_id, bytes, -1, 0) < 0 ||
               poll(&(struct pollfd){ downloader, POLLIN, 0 }, 1, PATIENCE_MS) <= 0 ||
               sea_receive_with_fd(downloader, &(char){ 0 }, 1, &fd, 0) <= 0;
    has_given_up |= is_stuck;
    return fd;
}

bool sea_debuginfod_has_given_up(void)
{
    bool result = has_given_up;
    has_given_up = false;
    return result;
}
