#include "client/seactl/recording/ssh.h"

#include "base/memory.h"
#include "base/os.h"
#include "client/seactl/os/os.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SSH_FAILED = 255, CLOCK_SAMPLES = 16, MAX_OUTPUT_BYTES = 64 << 10 };

#define SSH_COMMAND(ssh, command) \
    { \
        "ssh", "-T", "-S", (ssh)->control_path, "-o", "ControlMaster=auto", "-o", "ControlPersist=60", "--", \
            (char *)(ssh)->destination, (char *)(command), NULL \
    }

/* A descriptor of -1 is /dev/null. Returns the pid, or -1. */
static pid_t spawn(char **command, int input, int output, bool is_silent)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    const int sources[] = { input, output, is_silent ? -1 : STDERR_FILENO };
    for (int fd = 0; fd <= STDERR_FILENO; fd++) {
        if (sources[fd] < 0)
            posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
        else
            posix_spawn_file_actions_adddup2(&actions, sources[fd], fd);
    }
    pid_t pid;
    int cause = posix_spawnp(&pid, *command, &actions, NULL, command, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (cause && !is_silent)
        sea_log("cannot run %s: %s; install it", *command, strerror(cause));
    return cause ? -1 : pid;
}

static int finish(pid_t pid)
{
    int status = -1;
    while (pid > 0 && waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    return pid > 0 && WIFEXITED(status) ? WEXITSTATUS(status) : SSH_FAILED;
}

int sea_ssh_run(const struct sea_ssh *ssh, const char *command, bool output_to_stderr)
{
    int status;
    return sea_os_run((char *[])SSH_COMMAND(ssh, command), output_to_stderr, &status) ? status : SSH_FAILED;
}

int sea_ssh_transfer(const struct sea_ssh *ssh, const char *command, const char *input_path, const char *output_path)
{
    int input = open(input_path ? input_path : "/dev/null", O_RDONLY | O_CLOEXEC);
    int output = open(output_path ? output_path : "/dev/null", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (input < 0 || output < 0)
        sea_log("cannot open %s: %s", input < 0 ? input_path : output_path, strerror(errno));
    int status = input < 0 || output < 0 ? 1 : finish(spawn((char *[])SSH_COMMAND(ssh, command), input, output, false));
    close(input);
    close(output);
    return status;
}

/* The script travels as input, so the account's shell never parses it. */
int sea_ssh_script(const struct sea_ssh *ssh, const char *script, char **output)
{
    int input = memfd_create("script", MFD_CLOEXEC), answer = memfd_create("answer", MFD_CLOEXEC), status = SSH_FAILED;
    if (pwrite(input, script, strlen(script), 0) == (ssize_t)strlen(script))
        status = finish(spawn(ssh ? (char *[])SSH_COMMAND(ssh, "sh") : (char *[]){ "sh", NULL }, input, answer, false));
    *output = sea_zalloc(MAX_OUTPUT_BYTES + 1);
    if (pread(answer, *output, MAX_OUTPUT_BYTES, 0) < 0)
        status = SSH_FAILED;
    close(input);
    close(answer);
    return status;
}

void sea_ssh_close(const struct sea_ssh *ssh)
{
    finish(spawn((char *[]){ "ssh", "-S", ssh->control_path, "-O", "exit", "--", (char *)ssh->destination, NULL }, -1,
                 -1, true));
}

/* The other clock was read at some time within the round trip, so the shortest trip gives the best estimate. */
int sea_ssh_estimate_clock(const struct sea_ssh *ssh, const char *command, struct sea_clock_estimate *estimate)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return -1;
    pid_t pid = spawn((char *[])SSH_COMMAND(ssh, command), ends[1], ends[1], false);
    close(ends[1]);
    FILE *answers = fdopen(ends[0], "r");
    estimate->error_ns = INT64_MAX;
    for (int i = 0; answers && i < CLOCK_SAMPLES; i++) {
        char line[256], *answer = NULL;
        int64_t sent = sea_now_ns();
        send(ends[0], "\n", 1, MSG_NOSIGNAL);
        while (!answer && fgets(line, sizeof(line), answers)) /* the account's start-up files may print too */
            answer = strstr(line, "clock=");
        int64_t half_trip = (sea_now_ns() - sent + 1) / 2;
        int64_t reading = answer ? strtoll(answer + strlen("clock="), NULL, 10) : -1;
        if (reading >= 0 && reading < INT64_MAX / 4 && half_trip < estimate->error_ns)
            *estimate = (struct sea_clock_estimate){ reading - (sent + half_trip), half_trip };
    }
    shutdown(ends[0], SHUT_WR);
    finish(pid);
    if (answers)
        fclose(answers);
    return estimate->error_ns == INT64_MAX ? -1 : 0;
}
