#include "client/seactl/channels/linux/helper_os.h"

#include "base/memory.h"
#include "base/os.h"
#include "client/seactl/os/os.h"

#include <errno.h>
#include <poll.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { INTERRUPT_POLL_MS = 500 }; /* for one that comes just before the wait */

bool sea_os_await_request(int socket, int process, struct sea_channel_request *request, int *attached_fd)
{
    struct pollfd watched[] = { { process, POLLIN, 0 }, { socket, POLLIN, 0 } };
    while (!sea_os_interrupted() && !watched[0].revents && !watched[1].revents)
        poll(watched, SEA_COUNT(watched), INTERRUPT_POLL_MS);
    _Alignas(struct cmsghdr) char space[CMSG_SPACE(sizeof(int))];
    struct msghdr header = { .msg_iov = &(struct iovec){ request, sizeof(*request) },
                             .msg_iovlen = 1,
                             .msg_control = space,
                             .msg_controllen = sizeof(space) };
    if (recvmsg(socket, &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) != (ssize_t)sizeof(*request))
        return false;
    request->key[sizeof(request->key) - 1] = request->value[sizeof(request->value) - 1] = '\0';
    *attached_fd = -1;
    if (CMSG_FIRSTHDR(&header))
        memcpy(attached_fd, CMSG_DATA(CMSG_FIRSTHDR(&header)), sizeof(*attached_fd));
    return true;
}

/* Returns its wait status, or a negative errno. */
static int run(char **words, int output, int messages)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (output >= 0)
        posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, messages, STDERR_FILENO);
    char *program = sea_installed_path("seactl");
    pid_t pid;
    int status = -posix_spawn(&pid, program, &actions, NULL, words, environ);
    if (status == 0 && TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
        status = -errno;
    posix_spawn_file_actions_destroy(&actions);
    free(program);
    return status;
}

int sea_os_run_seactl(char **words, int fd, struct sea_error *error)
{
    int messages = memfd_create("messages", MFD_CLOEXEC), status = messages < 0 ? -errno : run(words, fd, messages);
    char said[sizeof(error->text)] = "";
    ssize_t bytes = pread(messages, said, sizeof(said) - 1, 0);
    close(messages);
    if (status < 0)
        return sea_fail(error, "cannot run seactl: %s; check your limits", strerror(-status));
    if (status == 0)
        return fd >= 0 && bytes > 0 && write(fd, said, (size_t)bytes) < 0
                   ? sea_fail(error, "cannot write the report: %s; check where it goes", strerror(errno))
                   : 0;
    const char *cause = strstr(said, ": ") ? strstr(said, ": ") + 2 : "seactl has ended abruptly; try again";
    return sea_fail(error, "%.*s", (int)strcspn(cause, "\n"), cause);
}
