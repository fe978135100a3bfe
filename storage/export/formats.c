#include "storage/export/export.h"

#include <strings.h>

const struct sea_format sea_formats[] = {
    { "json", ".json", "Chrome trace events, for ui.perfetto.dev and chrome://tracing", .write = sea_export_json },
    { "seadb", SEA_FILE_EXTENSION, "a copy of the session, for seactl on any machine", true, true, sea_export_seadb },
    { "perfmap", ".map", "JIT-compiled methods, as perf reads them from /tmp/perf-PID.map",
      .write = sea_export_perf_map },
    { 0 },
};

const struct sea_format *sea_format_named(const char *name)
{
    for (const struct sea_format *format = sea_formats; format->name; format++)
        if (strcasecmp(name, format->name) == 0)
            return format;
    return NULL;
}

const struct sea_format *sea_format_of_path(const char *path)
{
    size_t length = strlen(path);
    for (const struct sea_format *format = sea_formats; format->name; format++)
        if (length >= strlen(format->extension) &&
            strcasecmp(path + length - strlen(format->extension), format->extension) == 0)
            return format;
    return NULL;
}
