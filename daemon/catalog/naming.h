/* naming.h: the names of sessions. */
#pragma once

#include "daemon/daemon.h"

int sea_check_session_name(const char *name, struct sea_error *error);
/* By a session that records, one that is finished, or a snapshot that is being saved. */
bool sea_name_is_taken(const struct sea_daemon *daemon, const char *name);
/* A free one: the stem, cut short if need be, and the present date and time. The caller frees it. */
char *sea_dated_name(const struct sea_daemon *daemon, const char *stem);
