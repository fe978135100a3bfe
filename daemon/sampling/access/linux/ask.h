/* ask.h: has another process open what this one may not. For one thread. Each function returns a descriptor or a
 * negative errno, which is `refusal` if there is no one to ask. */
#pragma once

#include "daemon/sampling/access/linux/request.h"

int sea_ask_opener(struct sea_open_request request, int refusal);
/* Asks `seactl record`, as SEA_ANCESTOR_VARIABLE says. */
int sea_ask_ancestor_for_memory(int32_t pid, int refusal);
