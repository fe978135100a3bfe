/* window.h: --from and --to. */
#pragma once

#include "client/seactl/cli/options.h"
#include "storage/read/reader.h"

struct sea_window_text {
    const char *from, *to;
};

#define SEA_WINDOW_OPTIONS(window) \
    { "from", "TIME", "1.5s from the start, -10s from the end, @NS, or an ISO 8601 date", .text = &(window)->from }, \
    { \
        "to", "TIME", "the same, for where to stop", .text = &(window)->to \
    }

/* Exits on wrong usage. */
struct sea_window sea_resolve_window(const struct sea_command *command, struct sea_window_text text,
                                     const struct sea_reader *reader);
