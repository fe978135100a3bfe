#include "daemon/daemon.h"

#include "daemon/catalog/catalog.h"
#include "daemon/catalog/retention.h"
#include "daemon/kernel/source.h"
#include "daemon/os/os.h"
#include "daemon/producers/drain.h"
#include "daemon/producers/producer.h"
#include "daemon/server/server.h"
#include "daemon/session/session.h"

#include <stdlib.h>
#include <utlist.h>

int sea_daemon_open(struct sea_daemon *daemon, const char *state_dir, struct sea_error *error)
{
    int rc = uv_loop_init(&daemon->loop);
    if (rc < 0)
        return sea_fail(error, "cannot start: %s; raise the limit on open files", uv_strerror(rc));
    if (sea_catalog_open(daemon, state_dir, error) < 0) {
        uv_loop_close(&daemon->loop);
        return -1;
    }
    sea_clock_start(&daemon->clock, sea_os_best_clock());
    if (!daemon->is_private)
        sea_kernel_remove_leftovers();
    sea_retention_open(daemon);
    sea_drain_open(daemon);
    sea_server_open(daemon);
    return 0;
}

void sea_daemon_stop(struct sea_daemon *daemon)
{
    sea_server_stop(daemon->server);
    struct sea_session *session, *next;
    DL_FOREACH_SAFE(daemon->sessions, session, next)
        sea_session_stop(session, "the daemon was stopped", NULL);
    while (daemon->producers)
        sea_producer_end(daemon->producers, NULL);
    sea_drain_stop(daemon->drain);
    sea_retention_stop(daemon);
    sea_catalog_stop(daemon->catalog);
}

void sea_daemon_finish(struct sea_daemon *daemon)
{
    uv_run(&daemon->loop, UV_RUN_DEFAULT);
    uv_loop_close(&daemon->loop);
    sea_catalog_free(daemon->catalog);
    free(daemon->server);
    free(daemon->drain);
    sea_map_clear(&daemon->users);
    sea_clock_release(&daemon->clock);
}
