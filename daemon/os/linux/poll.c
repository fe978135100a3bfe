#include "daemon/os/poll.h"

#include "base/memory.h"

struct sea_poll {
    uv_poll_t poll;
    sea_poll_ready *on_ready;
    void (*on_closed)(void *context);
};

struct sea_poll *sea_poll_new(uv_loop_t *loop, int fd, void *context)
{
    struct sea_poll *watcher = SEA_NEW(struct sea_poll);
    uv_poll_init(loop, &watcher->poll, fd);
    watcher->poll.data = context;
    return watcher;
}

static void on_poll(uv_poll_t *poll, int status, int events)
{
    (void)events;
    ((struct sea_poll *)poll)->on_ready(poll->data, status < 0);
}

void sea_poll_reads(struct sea_poll *watcher, sea_poll_ready *on_ready)
{
    watcher->on_ready = on_ready;
    uv_poll_start(&watcher->poll, UV_READABLE, on_poll);
}

void sea_poll_writes(struct sea_poll *watcher, sea_poll_ready *on_ready)
{
    watcher->on_ready = on_ready;
    uv_poll_start(&watcher->poll, UV_WRITABLE, on_poll);
}

void sea_poll_stop(struct sea_poll *watcher)
{
    uv_poll_stop(&watcher->poll);
}

static void free_watcher(uv_handle_t *handle)
{
    struct sea_poll *watcher = (struct sea_poll *)handle;
    if (watcher->on_closed)
        watcher->on_closed(handle->data);
    free(watcher);
}

void sea_poll_close(struct sea_poll *watcher, void (*on_closed)(void *context))
{
    watcher->on_closed = on_closed;
    uv_close((uv_handle_t *)&watcher->poll, free_watcher);
}
