/* socket_path.h: a place for Unix sockets, whose paths must be short. */
#pragma once

#include "base/error.h"

/* A new temporary folder. The caller frees the path. */
char *sea_make_socket_folder(struct sea_error *error);
