#include "daemon/helpers/linux/process.h"

#include "base/buffer.h"
#include "base/os.h"
#include "base/units.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

enum { READ_BYTES = 256 << 10 };

struct sea_helper {
    struct sea_helper_options options; /* only the callbacks are valid */
    uv_process_t process;
    uv_poll_t watcher;
    int socket, open_handles;
    bool is_stopped, is_paused, is_reading;
    char *input;
};

static void on_closed(uv_handle_t *handle)
{
    struct sea_helper *helper = handle->data;
    if (--helper->open_handles)
        return;
    close(helper->socket);
    arrfree(helper->input);
    free(helper);
}

static void on_process_exit(uv_process_t *process, int64_t status, int signal)
{
    (void)status, (void)signal;
    uv_close((uv_handle_t *)process, on_closed);
}

/* Returns false if the helper has failed. */
static bool read_messages(struct sea_helper *helper)
{
    size_t used = 0, held = arrlenu(helper->input);
    ssize_t received = recv(helper->socket, sea_append_begin(&helper->input, READ_BYTES), READ_BYTES, MSG_DONTWAIT);
    bool is_sound = received > 0 || (received < 0 && (errno == EAGAIN || errno == EINTR));
    held += (size_t)SEA_MAX(received, 0);
    while (is_sound && !helper->is_stopped && held - used >= sizeof(struct sea_helper_message)) {
        const struct sea_helper_message *message = (const struct sea_helper_message *)(helper->input + used);
        if (!(is_sound = message->bytes <= SEA_MAX_MESSAGE_BYTES) || held - used < sea_message_size(message))
            break;
        is_sound = helper->options.on_message(helper->options.context, message->type, message + 1, message->bytes);
        used += sea_message_size(message);
    }
    memmove(helper->input, helper->input + used, held - used);
    arrsetlen(helper->input, held - used);
    return is_sound;
}

static void on_readable(uv_poll_t *watcher, int status, int events)
{
    struct sea_helper *helper = watcher->data;
    (void)events;
    helper->is_reading = true;
    bool is_sound = read_messages(helper) && status == 0;
    helper->is_reading = false;
    if (!is_sound && !helper->is_stopped)
        helper->options.on_failure(helper->options.context);
}

static char **list_of(char *first, char **rest)
{
    char **list = NULL;
    if (first)
        arrput(list, first);
    SEA_EACH(item, rest)
        arrput(list, *item);
    arrput(list, NULL);
    return list;
}

static int spawn(uv_loop_t *loop, struct sea_helper *helper, int socket, struct sea_error *error)
{
    const struct sea_helper_options *options = &helper->options;
    char *relative = sea_asprintf(SEA_HELPER_DIR "/%s", options->program), *path = sea_installed_path(relative);
    uv_stdio_container_t *streams = NULL;
    arrput(streams, ((uv_stdio_container_t){ UV_INHERIT_FD, .data.fd = socket }));
    arrput(streams, ((uv_stdio_container_t){ UV_IGNORE }));
    arrput(streams, ((uv_stdio_container_t){ UV_IGNORE }));
    SEA_EACH(fd, options->fds)
        arrput(streams, ((uv_stdio_container_t){ UV_INHERIT_FD, .data.fd = *fd }));
    uv_process_options_t how = { .exit_cb = on_process_exit,
                                 .file = path,
                                 .args = list_of(path, options->arguments),
                                 .env = list_of(NULL, options->environment),
                                 .stdio_count = (int)arrlen(streams),
                                 .stdio = streams };
    int rc = uv_spawn(loop, &helper->process, &how);
    if (rc < 0)
        sea_error_set(error, "cannot run %s: %s", path, uv_strerror(rc));
    arrfree(how.args);
    arrfree(how.env);
    arrfree(streams);
    free(path);
    free(relative);
    return rc;
}

struct sea_helper *sea_helper_start(uv_loop_t *loop, const struct sea_helper_options *options, struct sea_error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0) {
        sea_error_set(error, "cannot run %s: %s", options->program, strerror(errno));
        return NULL;
    }
    struct sea_helper *helper = SEA_NEW(struct sea_helper);
    *helper = (struct sea_helper){ *options, .socket = ends[0], .open_handles = 1 };
    int rc = spawn(loop, helper, ends[1], error);
    close(ends[1]);
    helper->process.data = helper->watcher.data = helper;
    if (rc < 0) {
        uv_close((uv_handle_t *)&helper->process, on_closed);
        return NULL;
    }
    helper->open_handles++;
    uv_poll_init(loop, &helper->watcher, helper->socket);
    uv_poll_start(&helper->watcher, UV_READABLE, on_readable);
    return helper;
}

void sea_helper_stop(struct sea_helper *helper)
{
    if (!helper)
        return;
    helper->is_stopped = true;
    shutdown(helper->socket, SHUT_RDWR);
    if (!uv_is_closing((uv_handle_t *)&helper->process))
        uv_process_kill(&helper->process, SIGKILL);
    uv_close((uv_handle_t *)&helper->watcher, on_closed);
}

int32_t sea_helper_pid(const struct sea_helper *helper)
{
    return helper->process.pid;
}

void sea_helper_send(struct sea_helper *helper, uint32_t type, const void *body, size_t bytes, int fd)
{
    char *message = NULL;
    sea_message_append(&message, type, body, bytes, NULL, 0);
    if (sea_send_with_fd(helper->socket, message, arrlenu(message), fd, MSG_DONTWAIT) != arrlen(message))
        shutdown(helper->socket, SHUT_RDWR); /* the next read tells of the failure */
    arrfree(message);
}

void sea_helper_pause(struct sea_helper *helper, bool is_paused)
{
    if (is_paused != helper->is_paused)
        uv_poll_start(&helper->watcher, is_paused ? 0 : UV_READABLE, on_readable);
    helper->is_paused = is_paused;
}

bool sea_helper_wait(struct sea_helper *helper, int64_t deadline_ts)
{
    int64_t left_ms = (deadline_ts - sea_now_ns()) / SEA_NS_PER_MS;
    if (helper->is_reading || left_ms <= 0)
        return false;
    if (poll(&(struct pollfd){ helper->socket, POLLIN, 0 }, 1, (int)left_ms) > 0)
        on_readable(&helper->watcher, 0, UV_READABLE);
    return true;
}
