/* pipe.h: the daemon's end of a named pipe, made to look like a socket that never blocks. Event-loop thread only. */
#pragma once

#include "proto/windows/pipe.h"

/* A read is always under way, unless bytes wait to be taken or the pipe has ended. */
struct sea_pipe {
    HANDLE handle;
    OVERLAPPED reading, writing;
    enum { SEA_PIPE_LISTENING, SEA_PIPE_READING, SEA_PIPE_HOLDING, SEA_PIPE_ENDED } state;
    bool is_writing;
    DWORD taken, held;
    char bytes[256];
};

/* Takes a new instance and waits for a client. `event` is set whenever the state may have moved on. */
struct sea_pipe *sea_pipe_listen(HANDLE instance, HANDLE event);
/* Takes note of what has happened, without waiting. */
void sea_pipe_advance(struct sea_pipe *pipe);
void sea_pipe_free(struct sea_pipe *pipe);

/* Makes a pipe that holds bytes a descriptor for os.h, with events of its own. A negative errno frees it. */
int sea_pipe_open(struct sea_pipe *pipe);

/* What is signalled while a descriptor is ready. For any but a pipe, that is its own handle. */
HANDLE sea_ready_handle(int fd, bool for_writing);

/* False unless it is the listener. */
bool sea_listener_close(int fd);
