/* A session's life, with real files and two sources that note each call, and without a server or producers. */
#include "tests/unit/suite.h"

#include "base/memory.h"
#include "daemon/os/log.h"
#include "daemon/session/session.h"

#include <unistd.h>

static struct fake {
    char letter;
    bool refuses_options, fails_to_prepare;
    const char *stop_reason;
    void (*on_settled)(void *context); /* set while the session waits for it */
    void *context;
} a = { 'a' }, b = { 'b' };

static char folder[] = "/tmp/sea-states-XXXXXX", calls[1024];
static struct sea_sessions sessions;

static void note(const void *source, const char *call)
{
    size_t used = strlen(calls);
    snprintf(calls + used, sizeof(calls) - used, "%s%c.%s", used ? " " : "", ((const struct fake *)source)->letter,
             call);
}

#define ASSERT_CALLS(expected) \
    do { \
        ck_assert_str_eq(calls, expected); \
        calls[0] = '\0'; \
    } while (0)

static int create(const struct sea_source_setup *setup, void **source, struct sea_error *error)
{
    const struct fake *fake = *source = setup->context;
    return fake->refuses_options ? sea_fail(error, "bad options") : 0;
}

static int prepare(void *source, struct sea_error *error)
{
    note(source, "prepare");
    return ((struct fake *)source)->fails_to_prepare ? sea_fail(error, "no device") : 0;
}

static void start(void *source, struct sea_sink *sink)
{
    ck_assert_ptr_nonnull(sink->writer);
    note(source, "start");
}

static const char *poll_events(void *source, bool may_read)
{
    ck_assert(may_read);
    return ((struct fake *)source)->stop_reason;
}

static void catch_up(void *source)
{
    note(source, "catch_up");
}

static void flush(void *source, int64_t ts)
{
    ck_assert_int_gt(ts, 0);
    note(source, "flush");
}

static void stop(void *source, const char *loss_reason)
{
    note(source, loss_reason ? loss_reason : "stop");
}

static void settle(void *source, uv_loop_t *loop, void (*on_settled)(void *context), void *context)
{
    struct fake *fake = source;
    ck_assert_ptr_eq(loop, sessions.loop);
    fake->on_settled = on_settled;
    fake->context = context;
}

static void free_source(void *source)
{
    note(source, "free");
}

static const struct sea_source_ops plain_ops = { .create = create,
                                                 .prepare = prepare,
                                                 .start = start,
                                                 .poll = poll_events,
                                                 .catch_up = catch_up,
                                                 .flush = flush,
                                                 .stop = stop,
                                                 .free = free_source };

/* A completion's context: the session's state and stop reason, or the error. */
struct result {
    char text[sizeof(struct sea_error)];
};

static void on_done(void *context, const Sea__Ctl__Session *session, const struct sea_error *error)
{
    struct result *result = context;
    ck_assert_str_eq(result->text, "");
    ck_assert(!session != !error);
    if (session)
        snprintf(result->text, sizeof(result->text), "%s: %s", session->state, session->stop_reason);
    else
        memcpy(result->text, error->text, sizeof(result->text));
}

static void run_loop(void)
{
    uv_run(sessions.loop, UV_RUN_DEFAULT);
}

static void clean_up(void)
{
    ck_assert_ptr_null(sessions.list);
    ck_assert_uint_eq(sea_catalog_reserved_bytes(sessions.catalog), 0);
    for (const Sea__Ctl__Session *each; (each = sea_catalog_next(sessions.catalog, NULL));)
        ck_assert_int_eq(sea_catalog_remove(sessions.catalog, each->name, &(struct sea_error){ 0 }), 0);
    ck_assert(!sea_catalog_has_name(sessions.catalog, "s"));
    ck_assert_int_eq(rmdir(folder), 0);
}

static void set_up(const struct sea_source_ops *ops_of_b)
{
    sea_log_is_quiet = true;
    sessions = (struct sea_sessions){ uv_default_loop(), .is_private = true, .default_buffer_bytes = 1 << 20,
                                      .max_per_user = 2 };
    ck_assert_ptr_nonnull(mkdtemp(folder));
    ck_assert_int_eq(sea_catalog_open(sessions.loop, folder, &sessions.catalog, &(struct sea_error){ 0 }), 0);
    sea_catalog_limits(sessions.catalog)->quota_bytes = UINT64_MAX;
    arrput(sessions.source_kinds, ((struct sea_source){ &plain_ops, &a }));
    arrput(sessions.source_kinds, ((struct sea_source){ ops_of_b, &b }));
}

/* Returns the error if the start is refused at once, and else "". */
static const char *start_as(uint32_t uid, char *name, struct result *result)
{
    static struct sea_error error;
    Sea__Ctl__Start options = SEA__CTL__START__INIT;
    options.name = name;
    struct sea_peer owner = { .process.uid = uid };
    return sea_session_start(&sessions, &options, &owner, (struct sea_completion){ on_done, result }, &error) < 0
               ? error.text
               : "";
}

static struct sea_session *start_recording(uint32_t uid)
{
    struct result started = { 0 };
    ck_assert_str_eq(start_as(uid, "s", &started), "");
    ck_assert(sea_catalog_has_name(sessions.catalog, "s"));
    run_loop();
    ck_assert_str_eq(started.text, "recording: ");
    ASSERT_CALLS("a.prepare b.prepare a.start b.start b.flush a.flush");
    return sea_session_named(&sessions, "s");
}

START_TEST(sources_stop_in_reverse_and_every_stop_gets_the_first_reason)
{
    set_up(&plain_ops);
    struct sea_session *session = start_recording(geteuid());
    struct result first = { 0 }, second = { 0 };
    sea_session_stop(session, "first", &(struct sea_completion){ on_done, &first });
    sea_session_stop(session, "second", &(struct sea_completion){ on_done, &second });
    run_loop();
    ASSERT_CALLS("b.stop a.stop b.flush a.flush a.free b.free");
    ck_assert_str_eq(first.text, "complete: first");
    ck_assert_str_eq(second.text, "complete: first");
    clean_up();
}
END_TEST

START_TEST(a_stop_during_creation_waits_for_the_start)
{
    set_up(&plain_ops);
    struct result started = { 0 }, stopped = { 0 };
    ck_assert_str_eq(start_as(geteuid(), "s", &started), "");
    ck_assert_int_eq(sessions.list->state, SEA_SESSION_CREATING);
    sea_session_stop(sessions.list, "early", &(struct sea_completion){ on_done, &stopped });
    run_loop();
    ck_assert_str_eq(started.text, "recording: ");
    ck_assert_str_eq(stopped.text, "complete: early");
    clean_up();
}
END_TEST

START_TEST(a_source_that_fails_leaves_no_file_name_or_other_source)
{
    set_up(&plain_ops);
    struct result started = { 0 }, stopped = { 0 };
    b.refuses_options = true;
    ck_assert_str_eq(start_as(geteuid(), "s", &started), "bad options");
    ASSERT_CALLS("a.free b.free");

    b.refuses_options = false;
    a.fails_to_prepare = true;
    ck_assert_str_eq(start_as(geteuid(), "s", &started), "");
    sea_session_stop(sessions.list, "early", &(struct sea_completion){ on_done, &stopped });
    run_loop();
    ASSERT_CALLS("a.prepare a.free b.free");
    ck_assert_str_eq(started.text, "no device");
    ck_assert_str_eq(stopped.text, "no device");
    ck_assert_ptr_null(sea_catalog_next(sessions.catalog, NULL));
    clean_up();
}
END_TEST

START_TEST(a_source_stops_its_session_and_the_file_waits_until_it_has_settled)
{
    struct sea_source_ops late_ops = plain_ops;
    late_ops.settle = settle;
    set_up(&late_ops);
    struct sea_session *session = start_recording(geteuid());
    b.stop_reason = "unplugged";
    sea_sessions_poll(&sessions);
    run_loop();
    ck_assert_int_eq(session->state, SEA_SESSION_STOPPING);
    ck_assert_int_eq(sea_session_snapshot(session, "copy", 0, (struct sea_completion){ 0 }, &(struct sea_error){ 0 }),
                     -1);
    b.on_settled(b.context);
    run_loop();
    ck_assert_str_eq(sea_catalog_find(sessions.catalog, "s")->stop_reason, "unplugged");
    clean_up();
}
END_TEST

START_TEST(snapshots_reserve_their_names_and_end_before_their_session)
{
    set_up(&plain_ops);
    struct sea_session *session = start_recording(geteuid());
    struct result saved[3] = { 0 };
    struct sea_error error;
    ck_assert_int_eq(sea_session_snapshot(session, "copy", 0, (struct sea_completion){ on_done, &saved[0] }, &error),
                     0);
    ASSERT_CALLS("a.catch_up b.catch_up b.flush a.flush");
    ck_assert(sea_catalog_has_name(sessions.catalog, "copy"));
    ck_assert_int_eq(sea_session_snapshot(session, NULL, 0, (struct sea_completion){ on_done, &saved[1] }, &error), 0);
    ck_assert_int_eq(sea_session_snapshot(session, NULL, 0, (struct sea_completion){ on_done, &saved[2] }, &error), -1);
    sea_session_stop(session, "done", NULL);
    ck_assert_int_eq(session->state, SEA_SESSION_WRITTEN);
    run_loop();
    ck_assert_str_eq(saved[0].text, "complete: snapshot of s");
    ck_assert_str_eq(saved[1].text, "complete: snapshot of s");
    ck_assert_str_eq(saved[2].text, "");
    clean_up();
}
END_TEST

START_TEST(a_quota_counts_reserved_and_finished_files_of_its_owner_alone)
{
    set_up(&plain_ops);
    uint32_t user = geteuid() + 1;
    struct sea_session *session = start_recording(user);
    struct sea_reservation *own = sea_catalog_reserve(sessions.catalog, "own", NULL, user, true),
                           *other = sea_catalog_reserve(sessions.catalog, "other", NULL, user + 1, true);
    other->bytes = sea_catalog_limits(sessions.catalog)->quota_bytes = 1 << 30;
    sea_sessions_poll(&sessions);
    ck_assert_int_eq(session->state, SEA_SESSION_RECORDING);
    calls[0] = '\0';
    own->bytes = other->bytes;
    sea_sessions_poll(&sessions);
    run_loop();
    ASSERT_CALLS("b.quota a.quota b.flush a.flush a.free b.free");
    sea_reservation_free(own);
    sea_reservation_free(other);

    sea_catalog_limits(sessions.catalog)->quota_bytes = sea_catalog_find(sessions.catalog, "s")->size_bytes;
    ck_assert_ptr_nonnull(strstr(start_as(user, "more", NULL), "fill your quota"));
    clean_up();
}
END_TEST

SEA_TEST_MAIN(sources_stop_in_reverse_and_every_stop_gets_the_first_reason, a_stop_during_creation_waits_for_the_start,
              a_source_that_fails_leaves_no_file_name_or_other_source,
              a_source_stops_its_session_and_the_file_waits_until_it_has_settled,
              snapshots_reserve_their_names_and_end_before_their_session,
              a_quota_counts_reserved_and_finished_files_of_its_owner_alone)
