/* quota.h: what a session may be, and how much its owner may store. */
#pragma once

#include "daemon/session/session.h"

/* For a session that is about to start. */
int sea_quota_admit(const struct sea_session *session, struct sea_error *error);
/* Whether the owner's sessions would fill it with this much more. */
bool sea_quota_is_used_up(const struct sea_session *session, uint64_t more_bytes);
