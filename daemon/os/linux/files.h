/* files.h: who may read every session. */
#pragma once

#include <stdint.h>

/* The id of the group seatrace, or -1. */
int64_t sea_os_privileged_group(void);
