/* Keeps the channels of one process. The collector starts it; see proto/channel.h. */
#include "base/memory.h"
#include "client/seactl/channels/linux/channel.h"
#include "client/seactl/channels/linux/helper_os.h"
#include "client/seactl/cli/options.h"
#include "client/seactl/os/os.h"
#include "client/seactl/recording/private_daemon.h"
#include "client/seactl/recording/recorder_os.h"
#include "client/seactl/sessions/control.h"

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

static int obey(struct helper *helper, const struct sea_channel_request *request, int fd, struct sea_error *error)
{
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
    int process = sea_os_leave_program(helper.pid, false), fd;
    struct sea_channel_request request;
    struct sea_error error;
    while (sea_os_await_request(SEA_RECORDER_FD, process, &request, &fd)) {
        struct sea_channel_reply reply = { obey(&helper, &request, fd, &error) < 0 };
        if (reply.has_failed || request.verb == SEA_CHANNEL_CONNECT)
            snprintf(reply.text, sizeof(reply.text), "%.1000s", reply.has_failed ? error.text : helper.socket_path);
        if (fd >= 0)
            close(fd);
        sea_os_send_all(SEA_RECORDER_FD, &reply, sizeof(reply), PATIENCE_MS);
    }
    for (size_t i = 0; i < SEA_MAX_CHANNELS; i++)
        if (helper.channels[i].name)
            delete_channel(&helper, &helper.channels[i], -1, &error);
    sea_private_daemon_release(&helper.daemon, helper.keeps_sessions);
    return SEA_EXIT_OK;
}

const struct sea_command sea_command_channel_helper = {
    SEA_CHANNEL_HELPER_COMMAND, SEA_SECTION_COUNT, "PID", "", "The collector runs this for sea_channel_create().", run,
};
