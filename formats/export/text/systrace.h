/* systrace.h: events as the lines of ftrace's text, in order of time. */
#pragma once

#include "formats/export/steps.h"

/* Adds `shift` to each time. `emit` is given an stb_ds array of whole lines, and empties it. */
int sea_systrace_write(const struct sea_export *job, unsigned types, int64_t shift,
                       void (*emit)(void *context, char **lines), void *context, struct sea_error *error);
