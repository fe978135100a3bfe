/* Keeps the channels of one process. The collector starts it; see proto/channel.h. */
#include "base/memory.h"
#include "client/seactl/channels/linux/channel.h"
#include "client/seactl/channels/linux/helper_os.h"
#include "client/seactl/channels/linux/seapi_channel.h"
#include "client/seactl/cli/options.h"
#include "client/seactl/os/os.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <uv.h>

#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

enum { PATIENCE_MS = 20000 };

struct helper {
    int pid;
    char *socket_path;
    struct sea_private_daemon daemon;
    bool keeps_sessions;
    struct sea_requests requests;
    struct sea_seapi_channel seapi;
    struct sea_kept_channel channels[SEA_MAX_CHANNELS];
};

static int create(struct helper *helper, struct sea_kept_channel *channel, const struct sea_channel_request *request,
                  struct sea_error *error)
{
    const char *name = request->key;
    if (!strspn(name, LETTERS_AND_DIGITS) || name[strspn(name, LETTERS_AND_DIGITS "-_")] ||
        strlen(name) > SEA_MAX_CHANNEL_NAME)
        return sea_fail(error,
                        "a channel's name is a letter or a digit, then up to 31 of those, '-' or '_'; rename it");
    channel->name = sea_asprintf("%s-%d", name, helper->pid);
    channel->pid = helper->pid;
    struct sea_error cause;
    int rc = sea_settings_parse(&channel->settings, request->value, &cause);
    if (rc < 0)
        sea_error_set(error, "in the " SEA_CHANNEL_VARIABLE_PREFIX " variable of '%s': %s", name, cause.text);
    for (const struct sea_kept_channel *other = helper->channels; other < helper->channels + SEA_MAX_CHANNELS; other++)
        if (other != channel && other->name && strcmp(other->name, channel->name) == 0)
            rc = sea_fail(error, "there is a channel '%s' already; choose another name", name);
    if (rc < 0)
        sea_kept_delete(channel, -1, &cause);
    return rc;
}

static int connect_to(struct helper *helper, const char *path, struct sea_error *error)
{
    if (!*path && !helper->daemon.pid && sea_private_daemon_start(&helper->daemon, NULL, error) < 0) {
        sea_private_daemon_release(&helper->daemon, false);
        return -1;
    }
    free(helper->socket_path);
    helper->socket_path = sea_strdup(*path ? path : helper->daemon.socket_path);
    sea_use_socket(helper->socket_path);
    uv_os_setenv("SEATRACE_SOCKET", helper->socket_path);
    return 0;
}

static int delete_channel(struct helper *helper, struct sea_kept_channel *channel, int fd, struct sea_error *error)
{
    struct sea_error cause;
    if (sea_kept_delete(channel, fd, &cause) == 0)
        return 0;
    helper->keeps_sessions = true;
    sea_error_set(error, "%s; the recording is kept in %s", cause.text,
                  helper->daemon.pid ? helper->daemon.state_dir : "the daemon, as 'seactl list' shows");
    if (fd >= 0) /* the program may be exiting, with nobody to ask for the error */
        dprintf(fd, "seatrace: %s\n", error->text);
    return -1;
}

static int save_to(struct helper *helper, const struct sea_channel_request *request, struct sea_error *error)
{
    if (sea_seapi_channel_apply(&helper->seapi, request, error) < 0)
        return -1;
    if (helper->requests.outlives_socket || !helper->daemon.pid)
        return 0;
    helper->requests.outlives_socket = true;
    helper->requests.listener = sea_os_listen_for_requests(helper->daemon.socket_path);
    return connect_to(helper, "", error);
}

static int obey(struct helper *helper, const struct sea_channel_request *request, int fd, struct sea_error *error)
{
    if (request->verb == SEA_CHANNEL_SAVE_TO)
        return save_to(helper, request, error);
    struct sea_kept_channel *channel = &helper->channels[request->channel % SEA_MAX_CHANNELS];
    if ((request->verb == SEA_CHANNEL_CREATE) != !channel->name)
        return sea_fail(error, "the channel ended with the process that kept it; create it again");
    switch (request->verb) {
    case SEA_CHANNEL_CREATE:
        return create(helper, channel, request, error);
    case SEA_CHANNEL_CONNECT:
        return connect_to(helper, request->value, error);
    case SEA_CHANNEL_PRESET:
        return sea_settings_put(&channel->settings, SEA_FROM_PRESET, request->key, request->value, error);
    case SEA_CHANNEL_SET:
        return sea_settings_put(&channel->settings, SEA_FROM_PROGRAM, request->key, request->value, error);
    case SEA_CHANNEL_ACTIVATE:
        return sea_kept_activate(channel, error);
    case SEA_CHANNEL_DEACTIVATE:
        return sea_kept_deactivate(channel, error);
    case SEA_CHANNEL_FLUSH:
        return sea_kept_flush(channel, error);
    case SEA_CHANNEL_REPORT:
        return sea_kept_report(channel, request->value, fd, error);
    case SEA_CHANNEL_DELETE:
        return delete_channel(helper, channel, fd, error);
    default:
        return sea_fail(error, "seactl and libseatrace.so do not match; install Seatrace again");
    }
}

static int run(const struct sea_command *command, int argc, char **argv)
{
    static struct helper helper;
    helper.pid = (int)strtol(*sea_parse_options(command, argc, argv, NULL, 1, 1), NULL, 10);
    const char *verbose = getenv("INTEL_SEA_VERBOSE");
    int process = sea_os_leave_program(helper.pid, verbose && *verbose), fd;
    helper.requests = (struct sea_requests){ .process = process, .socket = SEA_HELPER_FD, .listener = -1 };
    helper.seapi =
        (struct sea_seapi_channel){ .pid = helper.pid, .daemon = &helper.daemon, .is_process_watched = process >= 0 };
    struct sea_channel_request request;
    struct sea_error error;
    while (sea_os_await_request(&helper.requests, &request, &fd)) {
        struct sea_channel_reply reply = { obey(&helper, &request, fd, &error) < 0 };
        if (reply.has_failed || helper.socket_path)
            snprintf(reply.text, sizeof(reply.text), "%.1000s", reply.has_failed ? error.text : helper.socket_path);
        if (fd >= 0)
            close(fd);
        sea_os_send_all(helper.requests.socket, &reply, sizeof(reply), PATIENCE_MS);
    }
    for (size_t i = 0; i < SEA_MAX_CHANNELS; i++)
        if (helper.channels[i].name)
            delete_channel(&helper, &helper.channels[i], -1, &error);
    sea_seapi_channel_save(&helper.seapi);
    sea_private_daemon_release(&helper.daemon, helper.keeps_sessions || helper.seapi.keeps_sessions);
    sea_seapi_channel_release(&helper.seapi);
    return SEA_EXIT_OK;
}

const struct sea_command sea_command_channel_helper = {
    SEA_CHANNEL_HELPER_COMMAND,
    SEA_SECTION_COUNT,
    "PID",
    "",
    "The collector runs this for sea_channel_create() and INTEL_SEA_SAVE_TO.",
    run,
};
