/* helper_os.h: what the helper of channels needs of the operating system. */
#pragma once

#include "base/error.h"
#include "proto/channel.h"

#include <stdbool.h>

/* False once the process has ended, has closed the socket, or we are told to end. `*attached_fd` may be -1. */
bool sea_os_await_request(int socket, int process, struct sea_channel_request *request, int *attached_fd);

/* Runs another seactl for our daemon. `words` ends with NULL. Its results go to `fd`, or nowhere for -1, and so do its
 * warnings. If it fails, what it said is the error. */
int sea_os_run_seactl(char **words, int fd, struct sea_error *error);
