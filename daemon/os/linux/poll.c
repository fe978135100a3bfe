#include "daemon/os/poll.h"

#include "base/memory.h"

struct sea_lookout {
    uv_poll_t poll;
    sea_lookout_ready *on_ready;
    void (*on_closed)(void *context);
};

struct sea_lookout *sea_lookout_new(uv_loop_t *loop, int fd, void *context)
{
    struct sea_lookout *lookout = SEA_NEW(struct sea_lookout);
    uv_poll_init(loop, &lookout->poll, fd);
    lookout->poll.data = context;
    return lookout;
}

static void on_poll(uv_poll_t *poll, int status, int events)
{
    (void)events;
    ((struct sea_lookout *)poll)->on_ready(poll->data, status < 0);
}

void sea_lookout_reads(struct sea_lookout *lookout, sea_lookout_ready *on_ready)
{
    lookout->on_ready = on_ready;
    uv_poll_start(&lookout->poll, UV_READABLE, on_poll);
}

void sea_lookout_writes(struct sea_lookout *lookout, sea_lookout_ready *on_ready)
{
    lookout->on_ready = on_ready;
    uv_poll_start(&lookout->poll, UV_WRITABLE, on_poll);
}

void sea_lookout_stop(struct sea_lookout *lookout)
{
    uv_poll_stop(&lookout->poll);
}

static void free_lookout(uv_handle_t *handle)
{
    struct sea_lookout *lookout = (struct sea_lookout *)handle;
    if (lookout->on_closed)
        lookout->on_closed(handle->data);
    free(lookout);
}

void sea_lookout_close(struct sea_lookout *lookout, void (*on_closed)(void *context))
{
    lookout->on_closed = on_closed;
    uv_close((uv_handle_t *)&lookout->poll, free_lookout);
}
