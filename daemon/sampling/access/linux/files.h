/* files.h: the files that name a process's code. `process` is its folder in /proc, or -1 if it has gone. Each function
 * returns a descriptor or a negative errno. */
#pragma once

#include "daemon/sampling/access/linux/request.h"

/* Also if the file has been deleted or replaced, or is in a container. */
int sea_open_mapped_file(int process, const struct sea_open_request *request);
int sea_open_perf_map(int process, const struct sea_open_request *request);
/* The running kernel's, for 64-bit processes. */
int sea_open_vdso(void);
