/* export.h: the formats that a session can be written in. A new one is a file and a row in formats.c. */
#pragma once

#include "storage/reader.h"

#include <stdio.h>

struct sea_export {
    struct sea_reader *reader;
    struct sea_window window;
    FILE *stream;     /* for most formats; the caller checks it for write errors */
    const char *path; /* of an empty file, for those that need one */
    /* Told the share done, now and then. Returning false ends the export with a failure. */
    bool (*progress)(double done);
};

struct sea_format {
    const char *name, *extension, *purpose;
    bool needs_path, is_whole_only;
    int (*write)(const struct sea_export *job, struct sea_error *error);
};

/* The first is the default. Ends with a null name. */
extern const struct sea_format sea_formats[];

/* Both ignore letter case, and give NULL for no match. */
const struct sea_format *sea_format_named(const char *name);
const struct sea_format *sea_format_of_path(const char *path);

int sea_export_json(const struct sea_export *job, struct sea_error *error);
int sea_export_seadb(const struct sea_export *job, struct sea_error *error);
int sea_export_perf_map(const struct sea_export *job, struct sea_error *error);
