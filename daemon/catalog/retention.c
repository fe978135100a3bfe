#include "daemon/catalog/retention.h"

#include "base/memory.h"
#include "base/os.h"
#include "daemon/catalog/catalog.h"
#include "daemon/session/session.h"

#include <utlist.h>

enum { EVERY_MS = 60000 };

struct candidate {
    const Sea__Ctl__Session *session;
    int64_t written_wall_ns;
};

static int by_age(const void *first, const void *second)
{
    const struct candidate *a = first, *b = second;
    return (a->written_wall_ns > b->written_wall_ns) - (a->written_wall_ns < b->written_wall_ns);
}

void sea_retention_apply(struct sea_daemon *daemon)
{
    const struct sea_config *config = &daemon->config;
    if (daemon->is_private || (!config->retention_age_ns && !config->retention_bytes))
        return;
    uint64_t bytes = 0;
    const struct sea_session *running;
    DL_FOREACH(daemon->sessions, running)
        bytes += running->size_bytes;
    /* A file that cannot be read may be anything, such as a newer release's, so it is left alone. */
    struct candidate *candidates = NULL;
    for (const Sea__Ctl__Session *each = NULL; (each = sea_catalog_next(daemon->catalog, each));) {
        if (strcmp(each->state, SEA_STATE_UNREADABLE) == 0)
            continue;
        bytes += each->size_bytes;
        arrput(candidates, ((struct candidate){ each, sea_catalog_written_at(each) }));
    }
    if (candidates)
        qsort(candidates, arrlenu(candidates), sizeof(*candidates), by_age);

    int64_t now = sea_wall_ns();
    SEA_EACH(each, candidates) {
        bool is_old =
            config->retention_age_ns && now - each->written_wall_ns > sea_limited_ns(config->retention_age_ns);
        /* Whoever has just stopped the newest is about to read it. */
        bool is_surplus = config->retention_bytes && bytes > config->retention_bytes && each != &arrlast(candidates);
        if (!is_old && !is_surplus)
            break;
        bytes -= each->session->size_bytes;
        sea_catalog_expire(daemon->catalog, each->session->name,
                           is_old ? "the retention's max-age" : "the retention's max-size");
    }
    arrfree(candidates);
}

static void on_timer(uv_timer_t *timer)
{
    struct sea_daemon *daemon = timer->data;
    if (daemon->config.retention_age_ns || daemon->config.retention_bytes)
        sea_catalog_refresh(daemon->catalog);
    sea_retention_apply(daemon);
}

void sea_retention_open(struct sea_daemon *daemon)
{
    uv_timer_init(&daemon->loop, &daemon->retention_timer);
    daemon->retention_timer.data = daemon;
    uv_timer_start(&daemon->retention_timer, on_timer, 0, EVERY_MS);
}

void sea_retention_stop(struct sea_daemon *daemon)
{
    uv_close((uv_handle_t *)&daemon->retention_timer, NULL);
}
