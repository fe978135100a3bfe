#include "daemon/server/control.h"

#include "base/memory.h"
#include "base/os.h"
#include "daemon/catalog/naming.h"
#include "daemon/catalog/retention.h"
#include "daemon/kernel/common.h"
#include "daemon/os/os.h"
#include "daemon/server/process_list.h"
#include "proto/cycles.h"

#include <utlist.h>

static void send_result(struct sea_request *request, const Sea__Ctl__Session *session, const struct sea_error *error,
                        size_t connected)
{
    Sea__Ctl__Reply reply = SEA__CTL__REPLY__INIT;
    if (error)
        reply.error = (char *)error->text;
    reply.sessions = (Sea__Ctl__Session **)&session;
    reply.n_sessions = session != NULL;
    reply.connected = (uint32_t)connected;
    request->reply(request, &reply);
}

static void on_done(void *context, const Sea__Ctl__Session *session, const struct sea_error *error)
{
    send_result(context, session, error, 0);
}

/* The reply to a start also counts the processes that the caller may record. */
static void on_started(void *context, const Sea__Ctl__Session *session, const struct sea_error *error)
{
    struct sea_request *request = context;
    Sea__Ctl__Process *processes = sea_list_processes(request->producers, &request->caller, NULL);
    send_result(request, session, error, arrlenu(processes));
    sea_free_process_list(processes);
}

static bool may_use(const struct sea_request *request, uint32_t owner)
{
    return request->caller.is_privileged || request->caller.process.uid == owner;
}

static int by_start(const void *first, const void *second)
{
    const Sea__Ctl__Session *a = first, *b = second;
    return (a->start_wall_ns > b->start_wall_ns) - (a->start_wall_ns < b->start_wall_ns);
}

/* An stb_ds array, oldest first, that borrows from the sessions and the catalog. */
static Sea__Ctl__Session *visible_sessions(const struct sea_request *request, bool with_finished)
{
    const struct sea_catalog *catalog = request->sessions->catalog;
    Sea__Ctl__Session *sessions = NULL;
    for (const Sea__Ctl__Session *each = NULL; with_finished && (each = sea_catalog_next(catalog, each));)
        if (may_use(request, each->owner))
            arrput(sessions, *each);
    const struct sea_session *session;
    DL_FOREACH(request->sessions->list, session)
        if (may_use(request, session->sink.filter.owner))
            arrput(sessions, sea_session_describe(session));
    if (sessions)
        qsort(sessions, arrlenu(sessions), sizeof(*sessions), by_start);
    return sessions;
}

static int check_new_name(const struct sea_catalog *catalog, const char *name, struct sea_error *error)
{
    if (*name && sea_check_session_name(name, error) < 0)
        return -1;
    if (sea_catalog_has_name(catalog, name))
        return sea_fail(error,
                        "a session named %s exists already; choose another name, or remove it with 'seactl rm %s'",
                        name, name);
    return 0;
}

static int start(struct sea_request *request, const Sea__Ctl__Start *options, struct sea_error *error)
{
    if (check_new_name(request->sessions->catalog, options->name, error) < 0)
        return -1;
    return sea_session_start(request->sessions, options, &request->caller,
                             (struct sea_completion){ on_started, request }, error);
}

static int look_up(const struct sea_request *request, const char *name, Sea__Ctl__Session *found,
                   struct sea_error *error)
{
    if (sea_check_session_name(name, error) < 0)
        return -1;
    const struct sea_session *running = sea_session_named(request->sessions, name);
    const Sea__Ctl__Session *finished = sea_catalog_find(request->sessions->catalog, name);
    if (!running && !finished)
        return sea_fail(error, "there is no session named %s; 'seactl list' shows those there are", name);
    *found = running ? sea_session_describe(running) : *finished;
    if (!may_use(request, found->owner))
        return sea_fail(error, "the session %s belongs to another user; only root and the group seatrace may use it",
                        name);
    return 0;
}

static Sea__Ctl__Session *own_sessions(const struct sea_request *request, bool with_finished)
{
    Sea__Ctl__Session *visible = visible_sessions(request, with_finished), *own = NULL;
    SEA_EACH(session, visible) {
        const struct sea_session *running = sea_session_named(request->sessions, session->name);
        if (session->owner == request->caller.process.uid && !(running && running->options->transient))
            arrput(own, *session);
    }
    arrfree(visible);
    return own;
}

static int find_latest(const struct sea_request *request, Sea__Ctl__Session *found, struct sea_error *error)
{
    Sea__Ctl__Session *own = own_sessions(request, true);
    int rc =
        own ? 0 : sea_fail(error, "you have no session; 'seactl start' makes one, or give the path of a .seadb file");
    if (own)
        *found = arrlast(own);
    arrfree(own);
    return rc;
}

/* `remedy` is for when there are several. With `prefers_ring`, the only one that has a ring will do too. */
static int find_only_running(const struct sea_request *request, bool prefers_ring, const char *remedy,
                             Sea__Ctl__Session *found, struct sea_error *error)
{
    Sea__Ctl__Session *own = own_sessions(request, false);
    size_t count = 0;
    if (own)
        sea_error_set(error, "several of your sessions are recording; %s:", remedy);
    else
        sea_error_set(error, "none of your sessions is recording; 'seactl list' shows them all");
    SEA_EACH(session, own) {
        sea_error_set(error, "%s %s", error->text, session->name);
        if (arrlen(own) == 1 ||
            (prefers_ring && sea_session_has_ring(sea_session_named(request->sessions, session->name)))) {
            *found = *session;
            count++;
        }
    }
    arrfree(own);
    return count == 1 ? 0 : -1;
}

static int snapshot(struct sea_request *request, const Sea__Ctl__Snapshot *wish, struct sea_error *error)
{
    bool names_source = !*wish->source && sea_session_named(request->sessions, wish->name);
    const char *name = names_source ? "" : wish->name, *source = names_source ? wish->name : wish->source;
    Sea__Ctl__Session found;
    if (check_new_name(request->sessions->catalog, name, error) < 0 ||
        (*source ? look_up(request, source, &found, error)
                 : find_only_running(request, true, "choose one with --of", &found, error)) < 0)
        return -1;
    struct sea_session *session = sea_session_named(request->sessions, found.name);
    if (!session)
        return sea_fail(error, "the session %s has stopped, so it holds all it ever will; use it as it is", found.name);
    if (session->options->transient)
        return sea_fail(error, "the session %s belongs to 'seactl top'; start your own with --aggregate", found.name);
    return sea_session_snapshot(session, *name ? name : NULL, wish->last_ns,
                                (struct sea_completion){ on_done, request }, error);
}

static int stop(struct sea_request *request, const Sea__Ctl__Name *wish, struct sea_error *error)
{
    const char *name = wish->name;
    Sea__Ctl__Session found;
    if ((*name ? look_up(request, name, &found, error)
               : find_only_running(request, false, "name the one to stop", &found, error)) < 0)
        return -1;
    struct sea_session *session = sea_session_named(request->sessions, found.name);
    if (session && wish->command_has_ended)
        session->recorder_pid = request->caller.process.pid;
    if (session)
        sea_session_stop(session, SEA_STOPPED_ON_REQUEST, &(struct sea_completion){ on_done, request });
    else if (strcmp(found.stop_reason, SEA_STOPPED_ON_REQUEST) == 0)
        return sea_fail(error, "the session %s is stopped already; 'seactl export %s' writes it out", name, name);
    else /* it ended by itself, which the caller could not know */
        on_done(request, &found, NULL);
    return 0;
}

static int find(struct sea_request *request, const char *name, struct sea_error *error)
{
    Sea__Ctl__Session found;
    if ((*name ? look_up(request, name, &found, error) : find_latest(request, &found, error)) < 0)
        return -1;
    struct sea_session *running = sea_session_named(request->sessions, found.name);
    if (running)
        running->asked_for_at = sea_now_ns();
    on_done(request, &found, NULL);
    return 0;
}

static int remove_session(struct sea_request *request, const char *name, struct sea_error *error)
{
    Sea__Ctl__Session found;
    if (look_up(request, name, &found, error) < 0)
        return -1;
    if (sea_session_named(request->sessions, name))
        return sea_fail(error, "the session %s is recording; end it first with 'seactl stop %s'", name, name);
    found.name = (char *)name;
    found.path = sea_catalog_path(request->sessions->catalog, name);
    found.state = "removed";
    found.stop_reason = "";
    int rc = sea_catalog_remove(request->sessions->catalog, name, error);
    if (rc == 0)
        on_done(request, &found, NULL);
    free(found.path);
    return rc;
}

static int list(struct sea_request *request, bool is_status, const Sea__Ctl__Pid *only)
{
    Sea__Ctl__Session *sessions = visible_sessions(request, !is_status);
    Sea__Ctl__Process *processes = is_status ? sea_list_processes(request->producers, &request->caller, only) : NULL;
    Sea__Ctl__Reply reply = SEA__CTL__REPLY__INIT;
    SEA_EACH(session, sessions)
        arrput(reply.sessions, session);
    SEA_EACH(process, processes)
        arrput(reply.processes, process);
    reply.n_sessions = arrlenu(sessions);
    reply.n_processes = arrlenu(processes);
    reply.is_privileged = request->caller.is_privileged;
    struct sea_error problem;
    if (is_status && sea_kernel_check(&problem) < 0)
        reply.kernel_problem = problem.text;
    reply.daemon_version = SEA_VERSION;
    reply.daemon_pid = uv_os_getpid();
    reply.state_dir = (char *)sea_catalog_folder(request->sessions->catalog);
    reply.clock = request->producers->clock.kind == SEA_CLOCK_CYCLES ? SEA_CYCLES_CLOCKSOURCE : "monotonic";
    request->reply(request, &reply);
    arrfree(reply.sessions);
    arrfree(reply.processes);
    arrfree(sessions);
    sea_free_process_list(processes);
    return 0;
}

static int answer(struct sea_request *request, const Sea__Ctl__Request *message, struct sea_error *error)
{
    if (message->version != SEA__CTL__PROTOCOL__PROTOCOL_VERSION)
        return sea_fail(
            error,
            "seactl speaks version %u of the protocol and the daemon version %d; restart the daemon after an upgrade",
            message->version, SEA__CTL__PROTOCOL__PROTOCOL_VERSION);
    if (request->sessions->is_private && request->caller.process.uid != sea_os_own_uid())
        return sea_fail(error, "this daemon belongs to another user's 'seactl record'; unset SEATRACE_SOCKET");
    if (message->command_case == SEA__CTL__REQUEST__COMMAND_STATUS)
        return list(request, true, NULL);
    if (message->command_case == SEA__CTL__REQUEST__COMMAND_INSPECT)
        return list(request, true, message->inspect);
    sea_catalog_refresh(request->sessions->catalog);
    sea_retention_apply(request->sessions->catalog);
    switch (message->command_case) {
    case SEA__CTL__REQUEST__COMMAND_START:
        return start(request, message->start, error);
    case SEA__CTL__REQUEST__COMMAND_STOP:
        return stop(request, message->stop, error);
    case SEA__CTL__REQUEST__COMMAND_SNAPSHOT:
        return snapshot(request, message->snapshot, error);
    case SEA__CTL__REQUEST__COMMAND_FIND:
        return find(request, message->find->name, error);
    case SEA__CTL__REQUEST__COMMAND_REMOVE:
        return remove_session(request, message->remove->name, error);
    case SEA__CTL__REQUEST__COMMAND_LIST:
        return list(request, false, NULL);
    default:
        return sea_fail(error, "the daemon does not know this request; restart it after an upgrade");
    }
}

void sea_control_answer(struct sea_request *request, const Sea__Ctl__Request *message_untrusted)
{
    struct sea_error error;
    if (answer(request, message_untrusted, &error) < 0)
        on_done(request, NULL, &error);
}
