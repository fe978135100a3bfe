/* The private daemon. It ends when its standard input does, and so also when this process dies. */
#include "client/seactl/os/os.h"

#include "base/memory.h"
#include "base/os.h"
#include "client/seactl/sessions/control.h"

#include <inttypes.h>
#include <uv.h>

#include "proto/windows/pipe.h"

enum { NAP_MS = 5 };

const char sea_os_system_socket[] = SEA_SYSTEM_PIPE;

static struct {
    uv_loop_t loop;
    uv_process_t process;
    uv_pipe_t input;
    bool has_ended;
} child;

/* Pipes share one folder, so the name must be one that nobody can take first. */
char *sea_os_private_socket(char **folder, struct sea_error *error)
{
    *folder = NULL;
    uint64_t secret[2];
    int rc = uv_random(NULL, NULL, secret, sizeof(secret), 0, NULL);
    if (rc == 0)
        return sea_asprintf(SEA_PIPE_PREFIX "seatrace-%016" PRIx64 "%016" PRIx64, secret[0], secret[1]);
    sea_error_set(error, "cannot get random bytes for the pipe's name: %s", uv_strerror(rc));
    return NULL;
}

char *sea_os_absolute_socket(const char *path)
{
    return sea_strdup(path);
}

static void on_end(uv_process_t *process, int64_t status, int signal)
{
    (void)status, (void)signal;
    child.has_ended = true;
    uv_close((uv_handle_t *)process, NULL);
}

static int spawn(char **words)
{
    uv_loop_init(&child.loop);
    uv_pipe_init(&child.loop, &child.input, 0);
    bool has_messages = uv_guess_handle(STDERR_FILENO) != UV_UNKNOWN_HANDLE;
    uv_stdio_container_t streams[] = { { UV_CREATE_PIPE | UV_READABLE_PIPE,
                                         .data.stream = (uv_stream_t *)&child.input },
                                       { UV_IGNORE },
                                       { has_messages ? UV_INHERIT_FD : UV_IGNORE, .data.fd = STDERR_FILENO } };
    uv_process_options_t options = {
        on_end, *words, words, .flags = UV_PROCESS_DETACHED, .stdio = streams, .stdio_count = SEA_COUNT(streams)
    };
    return uv_spawn(&child.loop, &child.process, &options);
}

int sea_os_start_daemon(const char *socket_path, const char *state_dir, int *pid, struct sea_error *error)
{
    char *program = sea_installed_path("seatraced.exe");
    int rc = spawn((char *[]){ program, "--private", "--config", SEA_NULL_DEVICE, "--state-dir", (char *)state_dir,
                               "--socket", (char *)socket_path, NULL });
    if (rc < 0)
        rc = sea_fail(error, "cannot run %s: %s; install Seatrace again", program, uv_strerror(rc));
    else
        *pid = child.process.pid;
    while (rc == 0 && sea_find_daemon(&(const char *){ 0 }) < 0) {
        uv_sleep(NAP_MS);
        uv_run(&child.loop, UV_RUN_NOWAIT);
        if (child.has_ended || sea_os_interrupted())
            rc = sea_fail(error, "the daemon did not start; run %s by itself to see why", program);
    }
    free(program);
    return rc;
}

void sea_os_begin_stopping_daemon(int pid)
{
    (void)pid;
    if (!uv_is_closing((uv_handle_t *)&child.input))
        uv_close((uv_handle_t *)&child.input, NULL);
}

void sea_os_stop_daemon(int pid)
{
    sea_os_begin_stopping_daemon(pid);
    uv_run(&child.loop, UV_RUN_DEFAULT);
    uv_loop_close(&child.loop);
}
