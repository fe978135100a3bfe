/* The system's thread pool waits for the handle, and wakes the loop. */
#include "daemon/os/poll.h"

#include "base/error.h"
#include "base/memory.h"
#include "daemon/os/windows/pipe.h"

struct sea_lookout {
    uv_async_t wake;
    PTP_WAIT wait;
    int fd;
    HANDLE awaited; /* NULL while it is stopped */
    sea_lookout_ready *on_ready;
    void (*on_closed)(void *context);
};

static void CALLBACK on_signalled(PTP_CALLBACK_INSTANCE instance, void *lookout, PTP_WAIT wait, TP_WAIT_RESULT result)
{
    (void)instance, (void)wait, (void)result;
    uv_async_send(lookout);
}

static void on_wake(uv_async_t *wake)
{
    struct sea_lookout *lookout = (struct sea_lookout *)wake;
    if (lookout->awaited)
        lookout->on_ready(wake->data, false);
    if (lookout->awaited) /* a wait fires once */
        SetThreadpoolWait(lookout->wait, lookout->awaited, NULL);
}

struct sea_lookout *sea_lookout_new(uv_loop_t *loop, int fd, void *context)
{
    struct sea_lookout *lookout = SEA_NEW(struct sea_lookout);
    uv_async_init(loop, &lookout->wake, on_wake);
    lookout->wake.data = context;
    lookout->fd = fd;
    if (!(lookout->wait = CreateThreadpoolWait(on_signalled, lookout, NULL))) {
        sea_log("out of memory");
        abort();
    }
    return lookout;
}

static void await(struct sea_lookout *lookout, HANDLE handle, sea_lookout_ready *on_ready)
{
    lookout->on_ready = on_ready;
    if (lookout->awaited != handle)
        SetThreadpoolWait(lookout->wait, lookout->awaited = handle, NULL);
}

void sea_lookout_reads(struct sea_lookout *lookout, sea_lookout_ready *on_ready)
{
    await(lookout, sea_ready_handle(lookout->fd, false), on_ready);
}

void sea_lookout_writes(struct sea_lookout *lookout, sea_lookout_ready *on_ready)
{
    await(lookout, sea_ready_handle(lookout->fd, true), on_ready);
}

void sea_lookout_stop(struct sea_lookout *lookout)
{
    await(lookout, NULL, NULL);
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
    sea_lookout_stop(lookout);
    WaitForThreadpoolWaitCallbacks(lookout->wait, TRUE);
    CloseThreadpoolWait(lookout->wait);
    lookout->on_closed = on_closed;
    uv_close((uv_handle_t *)&lookout->wake, free_lookout);
}
