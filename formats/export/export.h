/* export.h: the formats that a session can be written in. A new one defines a sea_format, and has a row in
 * formats.c. */
#pragma once

#include "storage/read/reader.h"

#include <stdio.h>

#define SEA_GZIP_EXTENSION ".gz"

/* An option of `seactl export` that only some formats take. Formats that share one point to one definition. */
struct sea_format_option {
    const char *name, *value_name /* NULL for a flag */, *help;
};

struct sea_export_setting {
    const struct sea_format_option *option;
    const char *value; /* of an option that takes one, or NULL */
    bool is_on;        /* of a flag */
};

/* Zero is the default for all but the reader and the window. */
struct sea_export {
    struct sea_reader *reader;
    struct sea_window window;
    char **processes, **domains; /* as in struct sea_selection */
    int64_t min_duration_ns;
    bool only_complete, without_args;
    struct sea_export_setting *settings; /* an stb_ds array */

    FILE *stream;     /* for most formats; the caller checks it for write errors */
    bool is_gzipped;  /* of the stream */
    const char *path; /* of an empty file or folder, for the formats that need one */
    /* Told the share done, now and then. Returning false ends the export with a failure. */
    bool (*progress)(double done);
    uint64_t *events;               /* becomes how many the window and the filters kept */
    struct sea_export_state *state; /* set by sea_export_run() */
};

enum sea_destination {
    SEA_TO_STREAM,
    SEA_TO_FILE,
    SEA_TO_FOLDER,
    SEA_TO_SHARED_FOLDER, /* the format adds to what is there, and itself keeps a failure from leaving anything */
};

struct sea_format {
    const char *name, *extension;
    const char *other_extension; /* or NULL */
    const char *help;            /* a few words for its line in --help */
    int (*write)(const struct sea_export *job, struct sea_error *error);
    /* The event types (SEA_TYPE_BIT) and other contents (SEA_CONTENT) that it has a place for. The user is told how
     * much of all else is left out. */
    unsigned holds;
    const struct sea_format_option *options[4];
    uint32_t viewer_mib; /* beyond this size its viewers struggle; 0 for no such size */
    enum sea_destination destination;
    /* For a folder: whether that file in it is one that this format wrote, and so may be replaced. */
    bool (*wrote_file)(const char *folder, const char *name);
    bool is_whole_only;    /* it takes no window and no filter */
    bool takes_statistics; /* it can write a session that was recorded with --aggregate, which has no events */
};

/* The default comes first, and NULL last. */
extern const struct sea_format *const sea_formats[];

/* Both ignore letter case, and give NULL for no match. A path may end in ".gz" as well. */
const struct sea_format *sea_format_named(const char *name);
const struct sea_format *sea_format_of_path(const char *path);

/* NULL if the job has none for the option. */
const struct sea_export_setting *sea_export_setting(const struct sea_export *job,
                                                    const struct sea_format_option *option);
/* The value that the user gave, which is empty for a flag, or NULL. */
const char *sea_export_option(const struct sea_export *job, const struct sea_format_option *option);

/* Writes, and logs what the format could not represent and whether the result is too large for its viewers. */
int sea_export_run(struct sea_export job, const struct sea_format *format, struct sea_error *error);
