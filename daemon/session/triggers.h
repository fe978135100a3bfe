/* triggers.h: from a session's triggers to its snapshots. Every function but the first accepts NULL. */
#pragma once

#include "daemon/session/session.h"

/* Gives NULL for a session without triggers. Adds them to `policy`, with the ring that they need if it has none. */
int sea_triggers_new(struct sea_session *session, struct sea_storage_policy *policy, struct sea_triggers **out,
                     struct sea_error *error);
void sea_triggers_free(struct sea_triggers *triggers);

/* Once the session has all that the process wrote. */
void sea_triggers_note_departure(struct sea_triggers *triggers, const struct sea_producer_state *state);
/* Before a commit, and after it: that is when a snapshot can begin. After the last, one that is waiting does. */
void sea_triggers_account(struct sea_triggers *triggers);
void sea_triggers_committed(struct sea_triggers *triggers, bool is_last);
/* NULL if saving failed. */
void sea_triggers_saved(struct sea_triggers *triggers, const Sea__Ctl__Session *snapshot);
