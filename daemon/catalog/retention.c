#include "daemon/catalog/retention.h"

#include "base/memory.h"
#include "base/os.h"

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

void sea_retention_apply(struct sea_catalog *catalog)
{
    const struct sea_disk_limits *limits = sea_catalog_limits(catalog);
    if (!limits->retention_age_ns && !limits->retention_bytes)
        return;
    uint64_t bytes = sea_catalog_reserved_bytes(catalog);
    /* A file that cannot be read may be anything, such as a newer release's, so it is left alone. */
    struct candidate *candidates = NULL;
    for (const Sea__Ctl__Session *each = NULL; (each = sea_catalog_next(catalog, each));) {
        if (strcmp(each->state, SEA_STATE_UNREADABLE) == 0)
            continue;
        bytes += each->size_bytes;
        arrput(candidates, ((struct candidate){ each, sea_catalog_written_at(each) }));
    }
    if (candidates)
        qsort(candidates, arrlenu(candidates), sizeof(*candidates), by_age);

    int64_t now = sea_wall_ns();
    SEA_EACH(each, candidates) {
        uint64_t age_ns = (uint64_t)SEA_MAX(now - each->written_wall_ns, 0);
        bool is_old = limits->retention_age_ns && age_ns > limits->retention_age_ns;
        /* Whoever has just stopped the newest is about to read it. */
        bool is_surplus = limits->retention_bytes && bytes > limits->retention_bytes && each != &arrlast(candidates);
        if (!is_old && !is_surplus)
            break;
        bytes -= each->session->size_bytes;
        sea_catalog_expire(catalog, each->session->name,
                           is_old ? "the retention's max-age" : "the retention's max-size");
    }
    arrfree(candidates);
}

static void on_timer(uv_timer_t *timer)
{
    const struct sea_disk_limits *limits = sea_catalog_limits(timer->data);
    if (limits->retention_age_ns || limits->retention_bytes)
        sea_catalog_refresh(timer->data);
    sea_retention_apply(timer->data);
}

void sea_retention_start(uv_loop_t *loop, uv_timer_t *timer, struct sea_catalog *catalog)
{
    uv_timer_init(loop, timer);
    timer->data = catalog;
    uv_timer_start(timer, on_timer, 0, EVERY_MS);
}
