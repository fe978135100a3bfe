/* helper_os.h: what the helper of channels needs of the operating system. */
#pragma once

#include "base/error.h"
#include "proto/channel.h"

#include <stdbool.h>

/* Lets go of all that it inherited from the program but SEA_HELPER_FD, and of standard error unless it is to speak.
 * Returns a descriptor that tells when the process has ended, or a negative errno. */
int sea_os_leave_program(int pid, bool keeps_stderr);
int sea_os_listen_for_requests(const char *daemon_path);

/* Where requests come from. A descriptor is negative for none. */
struct sea_requests {
    int process, socket, listener;
    bool outlives_socket; /* once the socket is closed, the listener gives the next */
};

/* False once the process has ended, no request can come any more, or we are told to end. `*attached_fd` may be -1. */
bool sea_os_await_request(struct sea_requests *from, struct sea_channel_request *request, int *attached_fd);

/* Runs another seactl for our daemon. `words` ends with NULL. Its results go to `fd`, or nowhere for -1, and so do its
 * warnings. If it fails, what it said is the error. */
int sea_os_run_seactl(char **words, int fd, struct sea_error *error);
