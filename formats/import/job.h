/* job.h: what the caller of an import asks for. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct sea_import_source {
    const char *path; /* a file or a folder */
    int64_t offset_ns;
    bool has_offset;
};

struct sea_import_job {
    const struct sea_import_source *sources;
    size_t source_count;
    const char *path, *name; /* of the session; the file must not exist */
    /* Told the share done, now and then. Returning false ends the import with a failure. */
    bool (*progress)(double done);
    void (*warn)(const char *text);
};
