/* Channels. A helper process does the work, as it needs all of seactl and must outlive a crash; see proto/channel.h. */
#include "client/collector/helper/linux/helper.h"
#include "client/collector/native/native.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

enum { NAP_US = 1000, STANDARD_ERROR = 2 };

struct sea_channel_handle {
    _Atomic int32_t pid; /* of its creator, as a child has none of its parent's; 0 once deleted */
    _Atomic bool is_active;
};

static _Alignas(8) _Atomic uint64_t turn; /* the pid and tid of the thread that may use the rest, or 0 */
static sea_channel channels[SEA_MAX_CHANNELS];
static struct sea_channel helper = { .fd = -1 };
static int32_t helper_is_for;
static struct sea_channel_request request;
static struct sea_channel_reply reply;
static char last_error[sizeof(reply.text)];

/* A turn holds off cancellation and keeps errno, but lets signals through, as the helper may take long. */
struct blocking {
    int cancel_state, saved_errno;
};

/* False if this thread has the turn already. One that was taken before a fork is nobody's. */
static bool take_turn(struct blocking *blocking)
{
    static _Atomic uint32_t never_woken;
    const uint64_t own = (uint64_t)sea_os_pid() << 32 | (uint32_t)sea_os_tid();
    for (uint64_t holder; (holder = turn) != own; sea_os_wait(&never_woken, 0, NAP_US)) {
        if (holder >> 32 != own >> 32 && atomic_compare_exchange_strong(&turn, &holder, own)) {
            blocking->saved_errno = errno;
            pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &blocking->cancel_state);
            return true;
        }
    }
    return false;
}

static void end_turn(const struct blocking *blocking)
{
    turn = 0;
    pthread_setcancelstate(blocking->cancel_state, NULL);
    errno = blocking->saved_errno;
}

static sea_status fail(const char *why)
{
    snprintf(last_error, sizeof(last_error), "%s", why);
    sea_os_debug(why, 0);
    return SEA_ERROR_FAILED;
}

static sea_status ask(enum sea_channel_verb verb, const sea_channel *channel, const char *key, const char *value,
                      int fd)
{
    if (strlen(key) >= sizeof(request.key) || strlen(value) >= sizeof(request.value))
        return fail("a channel's keys take at most 63 bytes and its values 4095; use shorter ones");
    request = (struct sea_channel_request){ verb, (uint32_t)(channel - channels) };
    memcpy(request.key, key, strlen(key));
    memcpy(request.value, value, strlen(value));
    if (sea_helper_ask(&helper, &request, fd, &reply, -1) < 0)
        return fail("the process that keeps the channels has gone; leave its descriptor open and the process running");
    return reply.has_failed ? fail(reply.text) : SEA_OK;
}

static sea_status start_helper(void)
{
    if (helper_is_for == sea_os_pid() && !sea_os_channel_is_hung_up(&helper))
        return SEA_OK;
    struct sea_critical_section section;
    sea_lock(&section);
    sea_os_channel_close(&helper);
    int rc = sea_helper_start(&helper);
    sea_unlock(&section);
    helper_is_for = sea_os_pid();
    return rc == 0         ? SEA_OK
           : rc == -ENOENT ? fail("seactl is not installed beside libseatrace.so; install all of Seatrace")
           : rc == -ECHILD ? fail("the first process of a container cannot have channels; start it from an init")
                           : fail("cannot start the process that keeps the channels; check your limit on processes");
}

static sea_status find_daemon(const sea_channel *channel)
{
    struct sea_critical_section section;
    sea_lock(&section);
    sea_link_connect_now();
    struct sea_endpoint daemon = sea_link_endpoint() ? *sea_link_endpoint() : (struct sea_endpoint){ 0 };
    sea_unlock(&section);
    sea_status status = ask(SEA_CHANNEL_CONNECT, channel, "", daemon.path, -1);
    if (status != SEA_OK || *daemon.path)
        return status;
    snprintf(daemon.path, sizeof(daemon.path), "%.107s", reply.text);
    sea_lock(&section);
    sea_link_use(&daemon);
    bool is_connected = sea_link_current();
    sea_unlock(&section);
    return is_connected ? SEA_OK : fail("cannot connect to the channels' daemon; set SEATRACE_DEBUG=1 to see why");
}

static const char *variable_of(const char *name)
{
    char variable[sizeof(SEA_CHANNEL_VARIABLE_PREFIX) + SEA_MAX_CHANNEL_NAME];
    snprintf(variable, sizeof(variable), SEA_CHANNEL_VARIABLE_PREFIX "%s", name);
    for (char *at = variable; *at; at++)
        *at = (char)(*at == '-' ? '_' : *at >= 'a' && *at <= 'z' ? *at - 'a' + 'A' : *at);
    const char *text = secure_getenv(variable);
    return text ? text : "";
}

static sea_channel *create(const char *name)
{
    /* In turn, so that a deleted channel stays refused for as long as can be. */
    static uint32_t next;
    for (uint32_t tried = 0; tried < SEA_MAX_CHANNELS; tried++) {
        sea_channel *channel = &channels[next++ % SEA_MAX_CHANNELS];
        if (channel->pid == sea_os_pid())
            continue;
        if (start_helper() != SEA_OK || ask(SEA_CHANNEL_CREATE, channel, name, variable_of(name), -1) != SEA_OK)
            return NULL;
        channel->is_active = false;
        channel->pid = sea_os_pid();
        return channel;
    }
    fail("a process has at most 64 channels; delete one first");
    return NULL;
}

sea_channel *sea_channel_create(const char *name)
{
    struct blocking blocking;
    if (!sea_native_is_ready() || !take_turn(&blocking))
        return NULL;
    sea_channel *channel = create(name ? name : "");
    end_turn(&blocking);
    return channel;
}

static bool exists(const sea_channel *channel)
{
    return channel && channel->pid == sea_os_pid();
}

static sea_status command(enum sea_channel_verb verb, sea_channel *channel, const char *key, const char *value, int fd)
{
    struct blocking blocking;
    if (!take_turn(&blocking))
        return SEA_ERROR_BUSY;
    sea_status status = SEA_ERROR_NULL;
    if (exists(channel) && key && value) {
        status = verb == SEA_CHANNEL_ACTIVATE ? find_daemon(channel) : SEA_OK;
        if (status == SEA_OK)
            status = ask(verb, channel, key, value, fd);
        if (verb == SEA_CHANNEL_DEACTIVATE || (verb == SEA_CHANNEL_ACTIVATE && status == SEA_OK))
            channel->is_active = verb == SEA_CHANNEL_ACTIVATE;
        if (verb == SEA_CHANNEL_DELETE)
            channel->pid = 0;
    }
    end_turn(&blocking);
    return status;
}

sea_status sea_channel_preset(sea_channel *channel, const char *key, const char *value)
{
    return command(SEA_CHANNEL_PRESET, channel, key, value, -1);
}

sea_status sea_channel_set(sea_channel *channel, const char *key, const char *value)
{
    return command(SEA_CHANNEL_SET, channel, key, value, -1);
}

sea_status sea_channel_activate(sea_channel *channel)
{
    return command(SEA_CHANNEL_ACTIVATE, channel, "", "", -1);
}

sea_status sea_channel_deactivate(sea_channel *channel)
{
    return command(SEA_CHANNEL_DEACTIVATE, channel, "", "", -1);
}

bool sea_channel_is_active(const sea_channel *channel)
{
    return exists(channel) && channel->is_active;
}

sea_status sea_channel_flush(sea_channel *channel)
{
    return command(SEA_CHANNEL_FLUSH, channel, "", "", -1);
}

static bool is_open(int fd)
{
    int saved = errno;
    bool result = fcntl(fd, F_GETFD) >= 0;
    errno = saved;
    return result;
}

sea_status sea_channel_report(sea_channel *channel, const char *options, int fd)
{
    return is_open(fd) ? command(SEA_CHANNEL_REPORT, channel, "", options ? options : "", fd) : SEA_ERROR_NULL;
}

sea_status sea_channel_delete(sea_channel *channel)
{
    return command(SEA_CHANNEL_DELETE, channel, "", "", is_open(STANDARD_ERROR) ? STANDARD_ERROR : -1);
}

const char *sea_channel_error(void)
{
    return last_error;
}

/* The helper would do it too, but whoever waits for the program expects its files to be there. */
__attribute__((destructor)) static void delete_all(void)
{
    for (size_t i = 0; helper_is_for && i < SEA_MAX_CHANNELS; i++)
        if (exists(&channels[i]))
            sea_channel_delete(&channels[i]);
}
