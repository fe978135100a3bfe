#include "client/seactl/channels/linux/helper_os.h"

#include "base/memory.h"
#include "base/os.h"
#include "client/seactl/os/os.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

enum { INTERRUPT_POLL_MS = 500 }; /* for one that comes just before the wait */

int sea_os_leave_program(int pid, bool keeps_stderr)
{
    closefrom(SEA_HELPER_FD + 1);
    fcntl(SEA_HELPER_FD, F_SETFD, FD_CLOEXEC);
    int nothing = open("/dev/null", O_RDWR);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fd != STDERR_FILENO || !keeps_stderr || fcntl(fd, F_GETFD) < 0)
            dup2(nothing, fd);
    if (nothing > STDERR_FILENO)
        close(nothing);
    signal(SIGCHLD, SIG_DFL);
    signal(SIGPIPE, SIG_IGN);
    sea_os_catch_interrupts();
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    int process = (int)syscall(SYS_pidfd_open, pid, 0);
    return process < 0 ? -errno : process;
}

int sea_os_listen_for_requests(const char *daemon_path)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    snprintf(address.sun_path, sizeof(address.sun_path), "%s" SEA_HELPER_SUFFIX, daemon_path);
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    /* Requests name a folder for us to write in, so only our own user may make them. */
    if (bind(listener, (struct sockaddr *)&address, sizeof(address)) == 0 && chmod(address.sun_path, 0600) == 0 &&
        listen(listener, SOMAXCONN) == 0)
        return listener;
    int cause = errno;
    close(listener);
    return -cause;
}

static bool receive(int socket, struct sea_channel_request *request, int *attached_fd)
{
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

bool sea_os_await_request(struct sea_requests *from, struct sea_channel_request *request, int *attached_fd)
{
    while (!sea_os_interrupted() && (from->socket >= 0 || from->outlives_socket)) {
        struct pollfd watched[] = { { from->process, POLLIN, 0 },
                                    { from->socket >= 0 ? from->socket : from->listener, POLLIN, 0 } };
        if (poll(watched, SEA_COUNT(watched), INTERRUPT_POLL_MS) <= 0)
            continue;
        if (watched[0].revents)
            return false;
        if (from->socket < 0) {
            from->socket = accept4(from->listener, NULL, NULL, SOCK_CLOEXEC);
        } else if (receive(from->socket, request, attached_fd)) {
            return true;
        } else {
            close(from->socket);
            from->socket = -1;
        }
    }
    return false;
}

/* Returns the program's wait status, or a negative errno. */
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
