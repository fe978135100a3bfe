/* The system's thread pool waits for the handle, and wakes the loop. */
#include "daemon/os/poll.h"

#include "base/error.h"
#include "base/memory.h"
#include "daemon/os/windows/pipe.h"

struct sea_poll {
    uv_async_t wake;
    PTP_WAIT wait;
    int fd;
    HANDLE awaited; /* NULL while it is stopped */
    sea_poll_ready *on_ready;
    void (*on_closed)(void *context);
};

static void CALLBACK on_signalled(PTP_CALLBACK_INSTANCE instance, void *watcher, PTP_WAIT wait, TP_WAIT_RESULT result)
{
    (void)instance, (void)wait, (void)result;
    uv_async_send(watcher);
}

static void on_wake(uv_async_t *wake)
{
    struct sea_poll *watcher = (struct sea_poll *)wake;
    if (watcher->awaited)
        watcher->on_ready(wake->data, false);
    if (watcher->awaited) /* a wait fires once */
        SetThreadpoolWait(watcher->wait, watcher->awaited, NULL);
}

struct sea_poll *sea_poll_new(uv_loop_t *loop, int fd, void *context)
{
    struct sea_poll *watcher = SEA_NEW(struct sea_poll);
    uv_async_init(loop, &watcher->wake, on_wake);
    watcher->wake.data = context;
    watcher->fd = fd;
    if (!(watcher->wait = CreateThreadpoolWait(on_signalled, watcher, NULL))) {
        sea_log("out of memory");
        abort();
    }
    return watcher;
}

static void await(struct sea_poll *watcher, HANDLE handle, sea_poll_ready *on_ready)
{
    watcher->on_ready = on_ready;
    if (watcher->awaited != handle)
        SetThreadpoolWait(watcher->wait, watcher->awaited = handle, NULL);
}

void sea_poll_reads(struct sea_poll *watcher, sea_poll_ready *on_ready)
{
    await(watcher, sea_ready_handle(watcher->fd, false), on_ready);
}

void sea_poll_writes(struct sea_poll *watcher, sea_poll_ready *on_ready)
{
    await(watcher, sea_ready_handle(watcher->fd, true), on_ready);
}

void sea_poll_stop(struct sea_poll *watcher)
{
    await(watcher, NULL, NULL);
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
    sea_poll_stop(watcher);
    WaitForThreadpoolWaitCallbacks(watcher->wait, TRUE);
    CloseThreadpoolWait(watcher->wait);
    watcher->on_closed = on_closed;
    uv_close((uv_handle_t *)&watcher->wake, free_watcher);
}
