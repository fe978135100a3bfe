#include "daemon/os/windows/pipe.h"

#include "base/map.h"
#include "base/memory.h"
#include "daemon/os/os.h"

#include <errno.h>

enum { MAX_WRITE_BYTES = 64 << 10 };

static struct sea_map open_pipes;

static struct sea_pipe **find(int fd)
{
    return sea_map_find(&open_pipes, &fd, sizeof(fd));
}

/* A call that fails at once leaves the event reset. */
static void end(struct sea_pipe *pipe)
{
    pipe->state = SEA_PIPE_ENDED;
    SetEvent(pipe->reading.hEvent);
}

static void begin_reading(struct sea_pipe *pipe)
{
    pipe->state = SEA_PIPE_READING;
    if (!ReadFile(pipe->handle, pipe->bytes, sizeof(pipe->bytes), NULL, &pipe->reading) &&
        GetLastError() != ERROR_IO_PENDING)
        end(pipe);
}

struct sea_pipe *sea_pipe_listen(HANDLE instance, HANDLE event)
{
    struct sea_pipe *pipe = SEA_NEW(struct sea_pipe);
    *pipe = (struct sea_pipe){ instance, .reading.hEvent = event };
    /* Otherwise a client has come already, and perhaps gone: what it wrote can still be read. */
    if (ConnectNamedPipe(instance, &pipe->reading) || GetLastError() != ERROR_IO_PENDING)
        begin_reading(pipe);
    return pipe;
}

static bool is_waiting(const struct sea_pipe *pipe)
{
    return pipe->state == SEA_PIPE_LISTENING || pipe->state == SEA_PIPE_READING;
}

void sea_pipe_advance(struct sea_pipe *pipe)
{
    if (pipe->state == SEA_PIPE_LISTENING && HasOverlappedIoCompleted(&pipe->reading))
        begin_reading(pipe);
    if (pipe->state != SEA_PIPE_READING || !HasOverlappedIoCompleted(&pipe->reading))
        return;
    pipe->taken = 0;
    /* A peer that wrote nothing, again and again, would keep us reading. */
    if (GetOverlappedResult(pipe->handle, &pipe->reading, &pipe->held, FALSE) && pipe->held)
        pipe->state = SEA_PIPE_HOLDING;
    else
        end(pipe);
}

/* The kernel writes to a request's memory until it is over. Its event may be shared, and so says nothing. */
static void cancel(HANDLE handle, OVERLAPPED *request)
{
    CancelIoEx(handle, request);
    while (!HasOverlappedIoCompleted(request))
        SleepEx(0, TRUE);
}

void sea_pipe_free(struct sea_pipe *pipe)
{
    if (is_waiting(pipe))
        cancel(pipe->handle, &pipe->reading);
    if (pipe->is_writing)
        cancel(pipe->handle, &pipe->writing);
    /* DisconnectNamedPipe() would discard a reply that the client has yet to read. */
    CloseHandle(pipe->handle);
    free(pipe);
}

int sea_pipe_open(struct sea_pipe *pipe)
{
    pipe->reading.hEvent = CreateEventW(NULL, TRUE, TRUE, NULL);
    pipe->writing.hEvent = CreateEventW(NULL, TRUE, TRUE, NULL);
    int fd = sea_fd_of(pipe->handle);
    *(struct sea_pipe **)sea_map_add(&open_pipes, &fd, sizeof(fd), sizeof(struct sea_pipe *)) = pipe;
    if (pipe->reading.hEvent && pipe->writing.hEvent)
        return fd;
    sea_os_close(fd);
    return -ENOMEM;
}

HANDLE sea_ready_handle(int fd, bool for_writing)
{
    struct sea_pipe **pipe = find(fd);
    return !pipe ? sea_handle_of(fd) : for_writing ? (*pipe)->writing.hEvent : (*pipe)->reading.hEvent;
}

ssize_t sea_os_receive(int fd, void *bytes, size_t size, int *attached) // NOLINT(readability-non-const-parameter)
{
    (void)attached;
    struct sea_pipe *pipe = *find(fd);
    size_t received = 0;
    for (sea_pipe_advance(pipe); received < size && pipe->state == SEA_PIPE_HOLDING; sea_pipe_advance(pipe)) {
        DWORD count = (DWORD)SEA_MIN(size - received, pipe->held - pipe->taken);
        memcpy((char *)bytes + received, pipe->bytes + pipe->taken, count);
        received += count;
        if ((pipe->taken += count) == pipe->held)
            begin_reading(pipe);
    }
    return received || pipe->state == SEA_PIPE_ENDED ? (ssize_t)received : -EAGAIN;
}

ssize_t sea_os_send(int fd, const void *bytes, size_t size)
{
    struct sea_pipe *pipe = *find(fd);
    if (!pipe->is_writing &&
        !WriteFile(pipe->handle, bytes, (DWORD)SEA_MIN(size, MAX_WRITE_BYTES), NULL, &pipe->writing) &&
        GetLastError() != ERROR_IO_PENDING)
        return -EPIPE;
    pipe->is_writing = !HasOverlappedIoCompleted(&pipe->writing);
    if (pipe->is_writing)
        return -EAGAIN;
    DWORD sent;
    return GetOverlappedResult(pipe->handle, &pipe->writing, &sent, FALSE) ? (ssize_t)sent : -EPIPE;
}

void sea_os_close(int fd)
{
    if (fd < 0 || sea_listener_close(fd))
        return;
    struct sea_pipe **entry = find(fd);
    if (!entry) {
        CloseHandle(sea_handle_of(fd));
        return;
    }
    HANDLE readable = (*entry)->reading.hEvent, writable = (*entry)->writing.hEvent;
    sea_pipe_free(*entry);
    sea_map_remove(&open_pipes, entry);
    CloseHandle(readable);
    CloseHandle(writable);
}
