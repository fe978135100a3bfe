/* retention.h: removing finished sessions that are too old, or that make all sessions together too large. */
#pragma once

#include "daemon/daemon.h"

void sea_retention_open(struct sea_daemon *daemon);
void sea_retention_stop(struct sea_daemon *daemon);
/* Also happens every minute. It changes the catalog. */
void sea_retention_apply(struct sea_daemon *daemon);
