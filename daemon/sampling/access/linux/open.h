/* open.h: carries out a sea_open_request. Each function returns a descriptor or a negative errno. */
#pragma once

#include "daemon/sampling/access/linux/request.h"

/* Without the opener. A perf event is disabled at first. */
int sea_open_here(const struct sea_open_request *request);
/* Here, or by the opener if that is denied. */
int sea_open(const struct sea_open_request *request);
/* As sea_open_here(), if the thread also has that group id and no other. */
int sea_open_for_group(const struct sea_open_request *request, uint32_t gid);
