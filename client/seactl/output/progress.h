/* progress.h: one line on a terminal's standard error, for work that turns out to be long. */
#pragma once

#include <stdbool.h>

void sea_progress_begin(const char *activity);
/* `done` is from 0 to 1. Returns false once the user has interrupted the work. */
bool sea_progress(double done);
void sea_progress_end(void);
