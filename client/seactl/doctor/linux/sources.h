/* sources.h: what a program needs in order to be sampled, or traced by an adapter. */
#pragma once

#include "client/seactl/doctor/doctor.h"

/* Which method `record` would sample by, for this user. */
void sea_check_sampling(struct sea_doctor *doctor);
/* Whether samples in the ELF file at `path`, which is shown as `name`, get functions and lines. */
void sea_check_symbols(struct sea_doctor *doctor, const char *path, const char *name);
/* Adds a finding if the program or library of this name is Python or MPI, and there is none of that kind yet. */
void sea_check_runtime(struct sea_doctor *doctor, const char *path);
