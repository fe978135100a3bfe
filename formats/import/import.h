/* import.h: makes one session of other tools' traces and of sessions. docs/import.md describes it. */
#pragma once

#include "storage/format/model.h"

#include "base/error.h"

/* In the folder of a process that INTEL_SEA_SAVE_TO records. Its recorder claims a file of the first name, followed
 * by a number, until the session is there. */
#define SEA_BUSY_PREFIX ".busy-"
#define SEA_NOTES_FILE "notes.txt"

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

/* A failure leaves no file. Damage after something readable is only a warning. */
int sea_import(const struct sea_import_job *job, struct sea_error *error);
