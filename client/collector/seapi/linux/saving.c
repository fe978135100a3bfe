/* INTEL_SEA_SAVE_TO and INTEL_SEA_RING, which have a helper record the process, with a daemon of its own. */
#include "client/collector/core/link.h"
#include "client/collector/core/process.h"
#include "client/collector/helper/linux/helper.h"
#include "client/collector/seapi/seapi.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PATIENCE_MS = 20000 };

/* The process lock guards these. */
static struct sea_channel_request settings;
static struct sea_channel_reply reply;
static struct sea_endpoint own_daemon;
static int32_t helper_is_for; /* the pid that a helper was started for, whether or not that worked */

/* Leaves a line in the folder that the process would have been recorded in. */
static void leave_note(const char *note)
{
    static char path[PATH_MAX]; /* the process lock guards it */
    size_t length = (size_t)snprintf(path, sizeof(path), "%.4000s-%d", settings.value, getpid());
    mkdir(path, 0777);
    snprintf(path + length, sizeof(path) - length, "/notes.txt");
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666); /* the helper's own word is better */
    if (fd < 0)
        return;
    if (write(fd, note, strlen(note)) < 0)
        sea_os_debug(path, errno);
    close(fd);
}

/* Makes the path absolute. One that does not fit becomes empty, and so stops the saving. */
static void set_prefix(const char *path, size_t length)
{
    const size_t capacity = SEA_MAX_SEAPI_ARGUMENT_BYTES;
    char *out = settings.value;
    *out = '\0';
    if (length && *path != '/' && !getcwd(out, capacity))
        return;
    size_t start = strlen(out);
    if ((size_t)snprintf(out + start, capacity - start, "%s%.*s", start ? "/" : "", (int)length, path) >=
        capacity - start) {
        sea_os_debug("the path to save to", ENAMETOOLONG);
        *out = '\0';
    }
}

static bool has_helper(void)
{
    return helper_is_for == sea_os_pid() && *own_daemon.path;
}

/* Returns once the helper records as the settings say. No descriptor is kept, as the program might close it. */
static int send_settings(struct sea_channel *helper)
{
    settings.verb = SEA_CHANNEL_SAVE_TO;
    int rc = sea_helper_ask(helper, &settings, -1, &reply, PATIENCE_MS);
    sea_os_channel_close(helper);
    return rc == 0 && reply.has_failed ? -EIO : rc;
}

static void start_helper(void)
{
    struct sea_channel helper;
    helper_is_for = sea_os_pid();
    int rc = sea_helper_start(&helper);
    if (rc == 0)
        rc = send_settings(&helper);
    snprintf(own_daemon.path, sizeof(own_daemon.path), "%.107s", rc == 0 ? reply.text : "");
    if (rc == 0)
        return;
    sea_os_debug("cannot start the recorder for INTEL_SEA_SAVE_TO", -rc);
    leave_note(rc == -ECHILD   ? "not recorded: this is the first process of its container, and its recorder would end "
                                 "with it; run it with 'seactl record --'\n"
               : rc == -ENOENT ? "not recorded: seactl is not installed beside the collector; link to libseatrace.so "
                                 "instead of copying it\n"
                               : "not recorded: the recorder did not start; set INTEL_SEA_VERBOSE=1 to see why\n");
}

static int tell_helper(void)
{
    struct sea_endpoint address = { 0 };
    snprintf(address.path, sizeof(address.path), "%.100s" SEA_HELPER_SUFFIX, own_daemon.path);
    int fd = sea_endpoint_connect(&address);
    if (fd < 0)
        return fd;
    struct sea_channel helper;
    sea_os_channel_adopt(&helper, fd);
    return send_settings(&helper);
}

static const struct sea_endpoint *find_own_daemon(void)
{
    if (!*settings.value && !has_helper())
        return NULL;
    if (helper_is_for != sea_os_pid())
        start_helper();
    return &own_daemon;
}

SEA_REGISTERS_HOOKS static void read_variables(void)
{
    struct sea_critical_section section;
    sea_os_enter_critical(&section);
    const char *prefix = secure_getenv("INTEL_SEA_SAVE_TO"), *seconds = secure_getenv("INTEL_SEA_RING");
    if (prefix)
        set_prefix(prefix, strlen(prefix));
    snprintf(settings.key, sizeof(settings.key), "%s", seconds ? seconds : "");
    sea_own_daemon_hook = find_own_daemon;
    sea_os_leave_critical(&section);
}

void sea_seapi_change_settings(bool is_folder, const char *text, size_t length)
{
    struct sea_critical_section section;
    sea_lock(&section);
    if (sea_link_current() && !has_helper()) {
        sea_os_debug("__sea_set_folder and __sea_set_ring do nothing while a daemon's sessions decide", 0);
    } else {
        if (is_folder)
            set_prefix(text, length);
        else
            snprintf(settings.key, sizeof(settings.key), "%.*s", (int)length, text);
        int rc = has_helper() ? tell_helper() : 0;
        if (rc < 0)
            sea_os_debug("the recorder has not taken the new settings", -rc);
        sea_link_connect_now();
    }
    sea_unlock(&section);
}
