/* import.h: makes one session of other tools' traces and of sessions. docs/reference/import.md describes it. */
#pragma once

#include "storage/format/model.h"

#include "base/error.h"
#include "formats/import/job.h"

/* In the folder of a process that INTEL_SEA_SAVE_TO records. Its recorder locks a file named SEA_BUSY_PREFIX and
 * a number, until the session is there. */
#define SEA_BUSY_PREFIX ".busy-"
#define SEA_NOTES_FILE "notes.txt"

/* Whether a file is one that can be imported, and no session. */
bool sea_needs_import(const char *path);

/* A failure leaves no file. Damage after something readable is only a warning. */
int sea_import(const struct sea_import_job *job, struct sea_error *error);
