/* export.h: the formats that a session can be written in. A new one is a file and a row in formats.c. */
#pragma once

#include "storage/read/reader.h"

#include <stdio.h>

#define SEA_GZIP_EXTENSION ".gz"

/* Zero is the default for all but the reader and the window. */
struct sea_export {
    struct sea_reader *reader;
    struct sea_window window;
    char **processes, **domains; /* as in struct sea_selection */
    int64_t min_duration_ns;
    bool only_complete, without_args;
    bool weighs_allocations; /* for flame graphs, which otherwise weigh time */
    const char *table;       /* for csv */

    FILE *stream;     /* for most formats; the caller checks it for write errors */
    bool is_gzipped;  /* of the stream */
    const char *path; /* of an empty file or folder, for the formats that need one */
    /* Told the share done, now and then. Returning false ends the export with a failure. */
    bool (*progress)(double done);
    uint64_t *events;               /* becomes how many the window and the filters kept */
    struct sea_export_state *state; /* set by sea_export_run() */
};

enum sea_destination { SEA_TO_STREAM, SEA_TO_FILE, SEA_TO_FOLDER };

struct sea_format {
    const char *name, *extension;
    int (*write)(const struct sea_export *job, struct sea_error *error);
    unsigned omits;      /* a bit for each enum sea_omission that it has no place for */
    uint32_t viewer_mib; /* beyond this size its viewers struggle; 0 for no such size */
    enum sea_destination destination;
    bool is_whole_only, is_flame_graph;
    /* For a folder: whether that file in it is one that this format wrote, and so may be replaced. */
    bool (*wrote_file)(const char *folder, const char *name);
    bool needs_events; /* it has no place for statistics, which are all that some sessions keep */
};

/* The first is the default. Ends with a null name. */
extern const struct sea_format sea_formats[];

/* Both ignore letter case, and give NULL for no match. A path may end in ".gz" as well. */
const struct sea_format *sea_format_named(const char *name);
const struct sea_format *sea_format_of_path(const char *path);

/* Writes, and logs what the format could not represent and whether the result is too large for its viewers. */
int sea_export_run(struct sea_export job, const struct sea_format *format, struct sea_error *error);
