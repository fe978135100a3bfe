/* importing.h: running an import from the command line, with its progress and its warnings. */
#pragma once

#include "formats/import/import.h"
#include "storage/read/reader.h"

/* `sources` is an stb_ds array. The session is named after the file `named_after`. */
int sea_run_import(const struct sea_import_source *sources, const char *path, const char *named_after,
                   struct sea_error *error);
/* Opens a session, or another tool's trace by way of a temporary session. */
int sea_open_trace(const char *path, struct sea_reader **out, struct sea_error *error);
/* For a command that opens a session again by its path: temporary ones then last until the exit. */
void sea_keep_temporary_sessions(void);
