/* server.h: the viewer's HTTP server. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

struct sea_view_options {
    const char *path;
    const char *baseline_path, *baseline_name; /* of a session to compare it with, or NULL */
    uint16_t port;                             /* 0 for any free one */
    bool opens_browser, groups_numbers;
};

/* Prints the page's address, and serves until it is interrupted. */
int sea_view_serve(const struct sea_view_options *options, struct sea_error *error);
