/* boot.h: the sessions that the settings ask for. */
#pragma once

#include "daemon/daemon.h"

struct sea_boot;

struct sea_boot *sea_boot_open(struct sea_daemon *daemon);
/* Starts the sessions that are new in the daemon's config, stops those that have left it, and does both to those that
 * have changed. */
void sea_boot_apply(struct sea_boot *boot);
/* Runs the loop until every session that was started records, or has failed to. */
void sea_boot_wait(struct sea_boot *boot);
/* Starts no more. The loop frees it. */
void sea_boot_close(struct sea_boot *boot);
