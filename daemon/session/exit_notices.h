/* exit_notices.h: how processes have ended, on a system that forgets it once their parents have collected them. */
#pragma once

#include "daemon/os/exit_status.h"

struct sea_exit_notices;

/* NULL where they are not needed, or not to be had. May block. */
struct sea_exit_notices *sea_exit_notices_open(void);
void sea_exit_notices_close(struct sea_exit_notices *notices); /* accepts NULL */
/* Takes those that have come. Call it several times a second. */
void sea_exit_notices_read(struct sea_exit_notices *notices);
/* As sea_peer_exit_status(), for a process that has just ended. A crash is certain, but any other answer may still
 * change, as each thread has a notice, which comes a little after its end. */
enum sea_exit_status sea_exit_notices_find(const struct sea_exit_notices *notices, int32_t pid, const char **cause);
