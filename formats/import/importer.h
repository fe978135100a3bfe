/* importer.h: the formats that can be imported. A new one defines sea_NAME_importer, and has a row in SEA_IMPORTERS. */
#pragma once

#include "formats/import/input.h"

/* In the order in which they are asked to recognise an input. */
#define SEA_IMPORTERS(X) \
    X(session) \
    X(seapi) \
    X(etl) \
    X(perf_data) \
    X(trace_dat) \
    X(pprof) \
    X(perfetto) \
    X(json) \
    X(ftrace) \
    X(perf_script) \
    X(folded)

struct sea_import_buffer;

/* An option of `seactl import`, which stores its text in `*value`. */
struct sea_importer_option {
    const char *name, *value_name, *help;
    const char **value;
};

struct sea_importer {
    const char *name; /* as in "give NAME" */
    const char *help;
    const struct sea_importer_option *options; /* NULL, or ended by one with no name */
    bool (*recognises)(const struct sea_input *input);
    /* It has one of two ways to read: into an import buffer, in any order, or straight into the session. */
    int (*buffer)(struct sea_import_buffer *buffer, struct sea_input *input, struct sea_error *error);
    int (*copy)(struct sea_target *target, const struct sea_input *input, struct sea_error *error);
    /* May be NULL. Before any input, with an stb_ds array of the format's plain files. */
    int (*prepare)(struct sea_target *target, const char **paths, struct sea_error *error);
    int (*finish)(struct sea_target *target, struct sea_error *error); /* may be NULL; after all inputs */
    bool is_read_last; /* it has every thread of a machine, and so joins those of the other inputs */
};

#define SEA_DECLARE_IMPORTER(name) extern const struct sea_importer sea_##name##_importer;
SEA_IMPORTERS(SEA_DECLARE_IMPORTER)

/* Ended by NULL. */
extern const struct sea_importer *const sea_importers[];

/* NULL if there is none, with an error that says what the input is instead. */
const struct sea_importer *sea_importer_of(const struct sea_input *input, struct sea_error *error);
