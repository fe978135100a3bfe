#include "client/seactl/sessions/control.h"

#include "base/memory.h"
#include "base/os.h"
#include "base/units.h"
#include "client/seactl/os/os.h"
#include "proto/environment.h"
#include "storage/policy/trigger.h"

#include <errno.h>
#include <string.h>
#include <uv.h>

/* Stops and snapshots wait for the disk. Anything else is answered at once by a daemon that runs. */
enum { PATIENCE_MS = 20000, STOP_PATIENCE_MS = 600000, BUSY_NAP_MS = 10 };

static struct sea_endpoint found;

static int connect_to(const struct sea_endpoint *endpoint)
{
    int fd = sea_endpoint_connect(endpoint);
    for (int64_t deadline = sea_now_ns() + PATIENCE_MS * SEA_NS_PER_MS; fd == -EAGAIN && sea_now_ns() < deadline;) {
        uv_sleep(BUSY_NAP_MS);
        fd = sea_endpoint_connect(endpoint);
    }
    return fd;
}

static int connect_to_daemon(void)
{
    struct sea_endpoint endpoints[SEA_MAX_ENDPOINTS];
    size_t count = sea_find_endpoints(endpoints);
    int fd = -ENAMETOOLONG;
    for (size_t i = 0; fd < 0 && i < count; i++) {
        found = endpoints[i];
        fd = connect_to(&found);
    }
    return fd;
}

int sea_find_daemon(const char **socket_path)
{
    int fd = connect_to_daemon();
    *socket_path = found.path;
    if (fd >= 0)
        sea_os_disconnect(fd);
    return SEA_MIN(fd, 0);
}

const char *sea_socket_in_use(void)
{
    return found.path;
}

void sea_use_socket(const char *path)
{
    uv_os_setenv("SEATRACE_SOCKET", path);
}

static void explain_absence(int cause, struct sea_error *error)
{
    if (cause == ENAMETOOLONG)
        sea_error_set(error, "SEATRACE_SOCKET is longer than a socket's %d bytes; use a shorter path",
                      SEA_ENDPOINT_BYTES - 1);
    else if (cause == EACCES)
        sea_error_set(error, "cannot reach the daemon at %s: %s; check the permissions of the socket and its folders",
                      found.path, strerror(cause));
    else if (cause == EPERM)
        sea_error_set(error, "%s belongs to another user, and is not to be trusted; set SEATRACE_SOCKET to your own",
                      found.path);
    else
        sea_error_set(error, SEA_NO_DAEMON " at %s (%s); start one with %s, or use 'seactl record', which needs none",
                      found.path, strerror(cause), sea_ways_to_start());
}

static int exchange(int fd, const Sea__Ctl__Request *request, Sea__Ctl__Reply **reply)
{
    bool writes = request->command_case == SEA__CTL__REQUEST__COMMAND_STOP ||
                  request->command_case == SEA__CTL__REQUEST__COMMAND_SNAPSHOT;
    int patience_ms = writes ? STOP_PATIENCE_MS : PATIENCE_MS;
    size_t size = sea_framed_size(&request->base);
    uint8_t *bytes = sea_zalloc(size);
    sea_frame(&request->base, bytes);
    int rc = sea_os_send_all(fd, bytes, size, patience_ms);
    if (rc == 0)
        rc = sea_os_receive(fd, bytes, SEA_FRAME_HEADER_BYTES, patience_ms);
    if (rc == 0 && (size = sea_frame_size(bytes)) > SEA_MAX_REPLY_BYTES)
        rc = -EPROTO;
    if (rc == 0) {
        bytes = sea_realloc(bytes, size + 1);
        rc = sea_os_receive(fd, bytes, size, patience_ms);
    }
    if (rc == 0 && !(*reply = sea__ctl__reply__unpack(NULL, size, bytes)))
        rc = -EPROTO;
    free(bytes);
    return rc;
}

Sea__Ctl__Reply *sea_ask(Sea__Ctl__Request *request, struct sea_error *error)
{
    request->version = SEA__CTL__PROTOCOL__PROTOCOL_VERSION;
    if (sea_framed_size(&request->base) > SEA_MAX_REQUEST_BYTES) {
        sea_error_set(error, "the arguments take more than %d KiB; give fewer or shorter ones",
                      SEA_MAX_REQUEST_BYTES >> 10);
        return NULL;
    }
    int fd = connect_to_daemon();
    if (fd < 0) {
        explain_absence(-fd, error);
        return NULL;
    }
    Sea__Ctl__Reply *reply = NULL;
    int rc = exchange(fd, request, &reply);
    sea_os_disconnect(fd);
    if (rc < 0 || !reply)
        sea_error_set(error, "the daemon at %s did not answer (%s); see its log, or restart it", found.path,
                      strerror(-rc));
    else if (*reply->error)
        sea_error_set(error, "%s", reply->error);
    else
        return reply;
    sea_reply_free(reply);
    return NULL;
}

Sea__Ctl__Reply *sea_ask_for_session(Sea__Ctl__Request *request, struct sea_error *error)
{
    Sea__Ctl__Reply *reply = sea_ask(request, error);
    if (!reply || reply->n_sessions == 1)
        return reply;
    sea_error_set(error, "the daemon's answer names no session; use a seactl of the same version as seatraced");
    sea_reply_free(reply);
    return NULL;
}

Sea__Ctl__Reply *sea_ask_about(Sea__Ctl__Request__CommandCase command, const char *name, struct sea_error *error)
{
    Sea__Ctl__Name subject = SEA__CTL__NAME__INIT;
    Sea__Ctl__Request request = SEA__CTL__REQUEST__INIT;
    if (name && !*name) { /* most likely an unset variable, which must not stand for some other session */
        sea_error_set(error, "the session's name is empty; give one from 'seactl list'");
        return NULL;
    }
    subject.name = (char *)(name ? name : "");
    request.command_case = command;
    request.find = &subject; /* the commands share their storage */
    return sea_ask_for_session(&request, error);
}

Sea__Ctl__Reply *sea_ask_for(Sea__Ctl__Request__CommandCase command, struct sea_error *error)
{
    Sea__Ctl__Empty nothing = SEA__CTL__EMPTY__INIT;
    Sea__Ctl__Request request = SEA__CTL__REQUEST__INIT;
    request.command_case = command;
    request.list = &nothing;
    return sea_ask(&request, error);
}

void sea_reply_free(Sea__Ctl__Reply *reply)
{
    if (reply)
        sea__ctl__reply__free_unpacked(reply, NULL);
}

/* A limit without its unit is still a valid trigger, a counter's. This shows such a slip at once. */
static void explain_triggers(const Sea__Ctl__Start *options)
{
    for (size_t i = 0; i < options->n_triggers; i++) {
        struct sea_trigger trigger;
        sea_trigger_parse(options->triggers[i], &trigger, &(struct sea_error){ 0 });
        char *meaning = sea_trigger_describe(&trigger);
        sea_log("a snapshot is saved when %s", meaning);
        free(meaning);
    }
}

Sea__Ctl__Reply *sea_start_session(Sea__Ctl__Start *options, struct sea_error *error)
{
    Sea__Ctl__Request request = SEA__CTL__REQUEST__INIT;
    request.command_case = SEA__CTL__REQUEST__COMMAND_START;
    request.start = options;
    Sea__Ctl__Reply *reply = sea_ask_for_session(&request, error);
    if (reply)
        explain_triggers(options);
    return reply;
}
