/* socket_in_use.h: whether a socket's path is free to listen on. */
#pragma once

#include "base/error.h"

/* Fails if a daemon answers there, or is too busy to. Otherwise returns the errno of the attempt to connect. */
int sea_check_socket_unused(const char *path, struct sea_error *error);
