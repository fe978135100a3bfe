#include "client/seactl/channels/linux/channel.h"

#include "base/memory.h"
#include "client/seactl/channels/linux/helper_os.h"
#include "client/seactl/os/os.h"
#include "client/seactl/recording/private_daemon.h"
#include "client/seactl/sessions/control.h"
#include "client/seactl/sessions/exporting.h"

#include <string.h>

/* All that a channel has recorded, as one session. */
struct whole {
    char *session;
    char *snapshot, *folder; /* made for the occasion, or NULL */
};

static char **command(const char *name, const char *operand)
{
    char **words = NULL;
    arrput(words, sea_strdup("seactl"));
    arrput(words, sea_strdup(name));
    if (operand)
        arrput(words, sea_strdup(operand));
    return words;
}

static int run_and_free(char **words, int fd, struct sea_error *error)
{
    arrput(words, NULL);
    int rc = sea_os_run_seactl(words, fd, error);
    sea_free_texts(words);
    return rc;
}

static char *next_name(const struct sea_kept_channel *channel)
{
    static unsigned count;
    return sea_asprintf("%s-%u", channel->name, ++count);
}

static void remove_session(const char *name)
{
    sea_reply_free(sea_ask_about(SEA__CTL__REQUEST__COMMAND_REMOVE, name, &(struct sea_error){ 0 }));
}

/* A limit may have stopped it. Returns 1, 0 or -1. */
static int is_recording(const struct sea_kept_channel *channel, struct sea_error *error)
{
    if (!channel->is_active)
        return 0;
    Sea__Ctl__Reply *reply = sea_ask_about(SEA__CTL__REQUEST__COMMAND_FIND, arrlast(channel->sessions), error);
    int rc = reply ? strcmp(reply->sessions[0]->state, SEA_STATE_RECORDING) == 0 : -1;
    sea_reply_free(reply);
    return rc;
}

/* The file's path, for the caller to free, or NULL. */
static char *find_output(const struct sea_kept_channel *channel, const struct sea_format **format,
                         struct sea_error *error)
{
    const char *output = sea_setting(&channel->settings, "output"), *name = sea_setting(&channel->settings, "format");
    *format = name     ? sea_format_named(name)
              : output ? sea_choose_format(NULL, NULL, output)
                       : sea_format_named("seadb");
    if (!*format)
        sea_error_set(error, "there is no format '%s'; 'seactl export --help' lists them", name);
    else if (output && (!*output || strcmp(output, "-") == 0))
        sea_error_set(error, "a channel's output is a file; name one");
    else
        return output ? sea_strdup(output) : sea_asprintf("%s%s", channel->name, (*format)->extension);
    return NULL;
}

static bool is_output_asked_for(const struct sea_kept_channel *channel)
{
    return sea_setting(&channel->settings, "output") || sea_setting(&channel->settings, "format");
}

/* Before the run, when the program can still do something about it. */
static int check_output(const struct sea_kept_channel *channel, struct sea_error *error)
{
    const struct sea_format *format;
    char *path = find_output(channel, &format, error);
    int rc = path ? sea_check_export(format, path, error) : -1;
    free(path);
    return rc;
}

int sea_kept_activate(struct sea_kept_channel *channel, struct sea_error *error)
{
    if (channel->is_active)
        return 0;
    if (is_output_asked_for(channel) && check_output(channel, error) < 0)
        return -1;
    char *name = next_name(channel), **words = command("start", name);
    arrput(words, sea_asprintf("--pid=%d", channel->pid));
    if (!sea_setting(&channel->settings, "overflow"))
        arrput(words, sea_strdup("--overflow=wait"));
    sea_settings_as_options(&channel->settings, &words);
    channel->is_active = run_and_free(words, -1, error) == 0;
    if (channel->is_active)
        arrput(channel->sessions, name);
    else
        free(name);
    return channel->is_active ? 0 : -1;
}

int sea_kept_deactivate(struct sea_kept_channel *channel, struct sea_error *error)
{
    int rc = is_recording(channel, error);
    channel->is_active = false;
    if (rc <= 0)
        return rc;
    Sea__Ctl__Reply *reply = sea_ask_about(SEA__CTL__REQUEST__COMMAND_STOP, arrlast(channel->sessions), error);
    sea_reply_free(reply);
    return reply ? 0 : -1;
}

static int take_snapshot(const struct sea_kept_channel *channel, struct whole *whole, struct sea_error *error)
{
    char **words = command("snapshot", whole->snapshot = next_name(channel));
    arrput(words, sea_asprintf("--of=%s", arrlast(channel->sessions)));
    return run_and_free(words, -1, error);
}

static int gather(const struct sea_kept_channel *channel, struct whole *whole, struct sea_error *error)
{
    if (!channel->sessions)
        return sea_fail(error, "the channel has never been active; call sea_channel_activate() first");
    int rc = is_recording(channel, error);
    if (rc < 0 || (rc && take_snapshot(channel, whole, error) < 0))
        return -1;
    const char *last = whole->snapshot ? whole->snapshot : arrlast(channel->sessions);
    if (arrlen(channel->sessions) == 1) {
        whole->session = sea_strdup(last);
        return 0;
    }
    if (!(whole->folder = sea_make_temporary_folder(NULL, error)))
        return -1;
    whole->session = sea_asprintf("%s/%s" SEA_FILE_EXTENSION, whole->folder, channel->name);
    char **words = command("import", NULL);
    SEA_EACH(session, channel->sessions)
        arrput(words, sea_strdup(session == &arrlast(channel->sessions) ? last : *session));
    arrput(words, sea_asprintf("--output=%s", whole->session));
    return run_and_free(words, -1, error);
}

static void release(struct whole *whole)
{
    if (whole->snapshot)
        remove_session(whole->snapshot);
    if (whole->folder)
        sea_os_remove_folder(whole->folder);
    free(whole->session);
    free(whole->snapshot);
    free(whole->folder);
}

static int write_output(const struct sea_kept_channel *channel, const char *session, struct sea_error *error)
{
    const struct sea_format *format;
    char *path = find_output(channel, &format, error);
    if (!path)
        return -1;
    char **words = command("export", session);
    arrput(words, sea_asprintf("--output=%s", path));
    arrput(words, sea_asprintf("--format=%s", format->name));
    free(path);
    return run_and_free(words, -1, error);
}

static int print_report(struct sea_kept_channel *channel, const char *session, const char *options, int fd,
                        struct sea_error *error)
{
    char **words = command("report", session), *copy = sea_strdup(options);
    for (char *rest = copy, *word; (word = strtok_r(rest, " \t\r\n", &rest));)
        arrput(words, sea_strdup(word));
    free(copy);
    int rc = run_and_free(words, fd, error);
    channel->has_reported |= rc == 0;
    return rc;
}

/* `options` is NULL for no report. */
static int deliver(struct sea_kept_channel *channel, bool writes, const char *options, int fd, struct sea_error *error)
{
    struct whole whole = { 0 };
    int rc = gather(channel, &whole, error);
    if (rc == 0 && writes)
        rc = write_output(channel, whole.session, error);
    if (rc == 0 && options)
        rc = print_report(channel, whole.session, options, fd, error);
    release(&whole);
    return rc;
}

int sea_kept_flush(struct sea_kept_channel *channel, struct sea_error *error)
{
    return deliver(channel, true, NULL, -1, error);
}

int sea_kept_report(struct sea_kept_channel *channel, const char *options, int fd, struct sea_error *error)
{
    return deliver(channel, false, options, fd, error);
}

int sea_kept_delete(struct sea_kept_channel *channel, int fd, struct sea_error *error)
{
    const char *options = fd >= 0 ? sea_setting(&channel->settings, "report") : NULL;
    /* What nobody has seen is written, asked for or not. */
    bool writes = is_output_asked_for(channel) || !(options || channel->has_reported);
    int rc = sea_kept_deactivate(channel, error);
    if (rc == 0 && channel->sessions && (writes || options))
        rc = deliver(channel, writes, options, fd, error);
    for (size_t i = 0; rc == 0 && i < arrlenu(channel->sessions); i++)
        remove_session(channel->sessions[i]);
    sea_free_texts(channel->sessions);
    sea_settings_release(&channel->settings);
    free(channel->name);
    *channel = (struct sea_kept_channel){ 0 };
    return rc;
}
