#include "daemon/server/boot.h"

#include "base/memory.h"
#include "daemon/os/log.h"
#include "daemon/os/os.h"

#include <errno.h>
#include <utlist.h>

enum { RETRY_MS = 50 };

struct plan {
    char *name;
    uint8_t *packed; /* an stb_ds array: the options, to tell whether they have changed */
    bool is_pending;
};

struct sea_boot {
    struct sea_sessions *sessions;
    const Sea__Ctl__Start *wanted;
    struct plan *plans; /* in the order of `wanted` */
    uv_timer_t retry;
};

/* The log goes first: beside a new session of the old name, it would be taken for that one's. */
static int move_files(const char *from, const char *to, struct sea_error *error)
{
    static const char *const suffixes[] = { "-wal", "-shm", "" };
    int rc = 0;
    for (size_t i = 0; rc == 0 && i < SEA_COUNT(suffixes); i++) {
        char *source = sea_asprintf("%s%s", from, suffixes[i]), *target = sea_asprintf("%s%s", to, suffixes[i]);
        if (rename(source, target) < 0 && errno != ENOENT)
            rc = sea_fail(error, "cannot rename %s: %s; check the daemon's folder", source, strerror(errno));
        free(source);
        free(target);
    }
    return rc;
}

/* Renames an earlier session of the name: the newest always has the plain name, so that scripts can rely on it. */
static int make_way(struct sea_catalog *catalog, const char *name, struct sea_error *error)
{
    sea_catalog_refresh(catalog);
    const Sea__Ctl__Session *earlier = sea_catalog_find(catalog, name);
    if (earlier ? earlier->owner != sea_os_own_uid() : sea_catalog_has_name(catalog, name))
        return sea_fail(error, "a user's session has that name; remove it, or choose another name in the settings");
    if (!earlier)
        return 0;
    char *dated = sea_catalog_dated_name(catalog, name);
    char *path = sea_catalog_path(catalog, dated);
    int rc = move_files(earlier->path, path, error);
    if (rc == 0)
        sea_log_info("the earlier session %s is now %s", name, dated);
    free(path);
    free(dated);
    sea_catalog_refresh(catalog);
    return rc;
}

static struct sea_session *own_session(const struct sea_sessions *sessions, const char *name)
{
    struct sea_session *session = sea_session_named(sessions, name);
    return session && session->sink.filter.owner == sea_os_own_uid() ? session : NULL;
}

/* The context is the session's name, which this frees. */
static void on_started(void *context, const Sea__Ctl__Session *session, const struct sea_error *error)
{
    if (!session)
        sea_log("session %s is not started: %s", (const char *)context, error->text);
    free(context);
}

static void start_pending(uv_timer_t *timer)
{
    struct sea_boot *boot = timer->data;
    struct sea_sessions *sessions = boot->sessions;
    const struct sea_peer owner = { .process.uid = sea_os_own_uid(), .is_privileged = true, .exit_fd = -1 };
    SEA_EACH(plan, boot->plans) {
        const struct sea_session *ending = own_session(sessions, plan->name);
        if (plan->is_pending && ending && ending->stop_reason) {
            uv_timer_start(timer, start_pending, RETRY_MS, 0);
        } else if (plan->is_pending) {
            const Sea__Ctl__Start *options = &boot->wanted[plan - boot->plans];
            struct sea_error error;
            struct sea_completion completion = { on_started, sea_strdup(plan->name) };
            plan->is_pending = false;
            if (make_way(sessions->catalog, plan->name, &error) < 0 ||
                sea_session_start(sessions, options, &owner, completion, &error) < 0)
                on_started(completion.context, NULL, &error);
        }
    }
}

static const struct plan *find_same(const struct plan *plans, const struct plan *wanted)
{
    SEA_EACH(plan, plans)
        if (arrlen(plan->packed) == arrlen(wanted->packed) &&
            memcmp(plan->packed, wanted->packed, arrlenu(plan->packed)) == 0)
            return plan;
    return NULL;
}

static void free_plans(struct plan *plans)
{
    SEA_EACH(plan, plans) {
        free(plan->name);
        arrfree(plan->packed);
    }
    arrfree(plans);
}

void sea_boot_apply(struct sea_boot *boot, const Sea__Ctl__Start *wanted)
{
    boot->wanted = wanted;
    struct plan *plans = NULL;
    SEA_EACH(options, wanted) {
        struct plan plan = { sea_strdup(options->name) };
        size_t bytes = sea__ctl__start__get_packed_size(options);
        sea__ctl__start__pack(options, arraddnptr(plan.packed, bytes));
        const struct plan *earlier = find_same(boot->plans, &plan);
        plan.is_pending = !earlier || earlier->is_pending;
        arrput(plans, plan);
    }
    SEA_EACH(earlier, boot->plans) {
        struct sea_session *session = own_session(boot->sessions, earlier->name);
        if (session && !find_same(plans, earlier))
            sea_session_stop(session, "the daemon's settings changed", NULL);
    }
    free_plans(boot->plans);
    boot->plans = plans;
    start_pending(&boot->retry);
}

static bool is_any_being_created(const struct sea_sessions *sessions)
{
    const struct sea_session *session;
    DL_FOREACH(sessions->list, session)
        if (session->state == SEA_SESSION_CREATING)
            return true;
    return false;
}

void sea_boot_wait(struct sea_boot *boot)
{
    struct sea_sessions *sessions = boot->sessions; /* a signal may close `boot` meanwhile */
    while (is_any_being_created(sessions))
        uv_run(sessions->loop, UV_RUN_ONCE);
}

struct sea_boot *sea_boot_open(struct sea_sessions *sessions)
{
    struct sea_boot *boot = SEA_NEW(struct sea_boot);
    boot->sessions = sessions;
    uv_timer_init(sessions->loop, &boot->retry);
    boot->retry.data = boot;
    return boot;
}

static void free_boot(uv_handle_t *handle)
{
    struct sea_boot *boot = handle->data;
    free_plans(boot->plans);
    free(boot);
}

void sea_boot_close(struct sea_boot *boot)
{
    uv_close((uv_handle_t *)&boot->retry, free_boot);
}
