/* retention.h: removing finished sessions that are too old, or that make all sessions together too large. */
#pragma once

#include "daemon/catalog/catalog.h"

void sea_retention_apply(struct sea_catalog *catalog);
/* Applies the retention now and every minute, until the caller closes the timer. */
void sea_retention_start(uv_loop_t *loop, uv_timer_t *timer, struct sea_catalog *catalog);
