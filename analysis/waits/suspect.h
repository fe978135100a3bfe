/* suspect.h: what may have held a thread up, where no lock or wake-up was recorded that would tell. */
#pragma once

#include "analysis/waits/critical_path.h"

/* Finds a slice of another thread in the process that was busy all through `step`, and ended when that did. `slice` is
 * the one whose path has the step. Returns 1, or 0 if there is none. */
int sea_find_suspect(struct sea_reader *reader, const struct sea_instance *slice, const struct sea_path_step *step,
                     struct sea_instance *out, struct sea_error *error);
