#include "client/seactl/os/os.h"
#include "client/seactl/recording/recorder_os.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

enum { INTERRUPT_POLL_MS = 500 }; /* for one that comes just before the wait */

int sea_os_leave_program(int pid, bool keeps_stderr)
{
    closefrom(SEA_RECORDER_FD + 1);
    fcntl(SEA_RECORDER_FD, F_SETFD, FD_CLOEXEC);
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

int sea_os_listen_for_settings(const char *daemon_path)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    snprintf(address.sun_path, sizeof(address.sun_path), "%s" SEA_SETTINGS_SUFFIX, daemon_path);
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    /* Settings name a folder for us to write in, so only our own user may give them. */
    if (bind(listener, (struct sockaddr *)&address, sizeof(address)) == 0 && chmod(address.sun_path, 0600) == 0 &&
        listen(listener, SOMAXCONN) == 0)
        return listener;
    int cause = errno;
    close(listener);
    return -cause;
}

int sea_os_await_settings(int listener, int process)
{
    struct pollfd watched[] = { { process, POLLIN, 0 }, { listener, POLLIN, 0 } };
    while (!sea_os_interrupted() && !watched[0].revents) {
        int connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
        if (connection >= 0)
            return connection;
        poll(watched, 2, INTERRUPT_POLL_MS);
    }
    return -1;
}
