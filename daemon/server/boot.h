/* boot.h: the sessions that the settings ask for. */
#pragma once

#include "daemon/session/session.h"

struct sea_boot;

struct sea_boot *sea_boot_open(struct sea_sessions *sessions);
/* Starts the sessions that are new in `wanted`, stops those that have left it, and restarts those that have changed.
 * `wanted` is an stb_ds array, borrowed until the next call. */
void sea_boot_apply(struct sea_boot *boot, const Sea__Ctl__Start *wanted);
/* Runs the loop until every session that was started records, or has failed to. */
void sea_boot_wait(struct sea_boot *boot);
/* Starts no more. The loop frees it. */
void sea_boot_close(struct sea_boot *boot);
