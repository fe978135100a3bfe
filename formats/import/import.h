/* import.h: makes one session of other tools' traces and of sessions. docs/reference/import.md describes it.
 *
 * Events are sorted in 32 MiB, and beyond that in a temporary file. A perf.data or trace.dat that is compressed or
 * piped is first copied beside the output, and up to 96 MiB of perf's records wait to be put in order. Other memory
 * grows with the distinct names, frames and threads, with what is open at one time, with flows that have not ended, and
 * with the flows and parents of SEA folders and of Seatrace's own JSON. */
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
