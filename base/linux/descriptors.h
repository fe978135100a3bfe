/* descriptors.h: send() and recv() on a local socket with a descriptor, which is -1 for none. */
#pragma once

#include <sys/types.h>

ssize_t sea_send_with_fd(int socket, const void *bytes, size_t size, int fd, int flags);
ssize_t sea_receive_with_fd(int socket, void *bytes, size_t size, int *fd, int flags);
