#include "daemon/daemon.h"

#include "base/memory.h"
#include "daemon/catalog/retention.h"
#include "daemon/kernel/common.h"
#include "daemon/kernel/source.h"
#include "daemon/os/log.h"
#include "daemon/producers/schedule.h"
#include "daemon/producers/source.h"
#include "daemon/sampling/source.h"

static void list_sources(struct sea_daemon *daemon)
{
    /* Traced processes come last, so that the other sources are recording for as long as they are. */
    const struct sea_source kinds[] = {
        { .ops = &sea_kernel_source_ops },
        { .ops = &sea_sampling_source_ops },
        { .ops = &sea_producer_source_ops, .state = &daemon->producers },
    };
    memcpy(arraddnptr(daemon->sessions.source_kinds, SEA_COUNT(kinds)), kinds, sizeof(kinds));
}

int sea_daemon_open(struct sea_daemon *daemon, const char *state_dir, bool is_private, struct sea_error *error)
{
    struct sea_sessions *sessions = &daemon->sessions;
    *sessions = (struct sea_sessions){ .loop = &daemon->loop, .is_private = is_private };
    sea_log_is_quiet = is_private;
    int rc = uv_loop_init(&daemon->loop);
    if (rc < 0)
        return sea_fail(error, "cannot start: %s; raise the limit on open files", uv_strerror(rc));
    if (sea_catalog_open(&daemon->loop, state_dir, &sessions->catalog, error) < 0) {
        uv_loop_close(&daemon->loop);
        return -1;
    }
    if (!is_private)
        sea_kernel_remove_leftovers();
    list_sources(daemon);
    sea_retention_start(&daemon->loop, &daemon->retention_timer, sessions->catalog);
    sea_producers_open(&daemon->producers, sessions);
    daemon->server = sea_server_open(sessions, &daemon->producers);
    return 0;
}

void sea_daemon_configure(struct sea_daemon *daemon, const struct sea_config *config, uint64_t max_descriptors)
{
    struct sea_disk_limits *disk = sea_catalog_limits(daemon->sessions.catalog);
    disk->quota_bytes = config->user_disk_bytes;
    if (!daemon->sessions.is_private) {
        disk->retention_age_ns = config->retention_age_ns;
        disk->retention_bytes = config->retention_bytes;
    }
    daemon->sessions.default_buffer_bytes = config->buffer_bytes;
    daemon->sessions.max_per_user = config->user_sessions;
    daemon->producers.users.max_connections = config->user_connections;
    daemon->producers.users.max_memory_bytes = config->user_memory_bytes;
    daemon->producers.users.daemon_descriptors = max_descriptors;
}

void sea_daemon_stop(struct sea_daemon *daemon)
{
    sea_server_stop(daemon->server);
    for (struct sea_session *session = daemon->sessions.list; session; session = session->next)
        sea_session_stop(session, "the daemon was stopped", NULL);
    sea_producers_stop(&daemon->producers);
    uv_close((uv_handle_t *)&daemon->retention_timer, NULL);
    sea_catalog_stop(daemon->sessions.catalog);
}

void sea_daemon_finish(struct sea_daemon *daemon)
{
    uv_run(&daemon->loop, UV_RUN_DEFAULT);
    uv_loop_close(&daemon->loop);
    sea_catalog_free(daemon->sessions.catalog);
    arrfree(daemon->sessions.source_kinds);
    sea_producers_release(&daemon->producers);
    free(daemon->server);
}
