/* triggers.h: from a session's triggers to its snapshots. For a session without triggers, `triggers` is NULL and the
 * functions do nothing. */
#pragma once

#include "daemon/os/peer.h"
#include "daemon/session/snapshots.h"

struct sea_triggers;

/* A duration from a request, made safe to add to a time. */
static inline int64_t sea_limited_ns(uint64_t ns)
{
    return ns < (uint64_t)SEA_MAX_TIME ? (int64_t)ns : SEA_MAX_TIME;
}

/* Borrows the options and the snapshots. Adds the triggers to `policy`, with the ring that they need if it has none. */
int sea_triggers_new(const Sea__Ctl__Start *options, struct sea_snapshots *snapshots, struct sea_storage_policy *policy,
                     struct sea_triggers **out, struct sea_error *error);
void sea_triggers_free(struct sea_triggers *triggers);

/* Before the session records. May block. */
void sea_triggers_prepare(struct sea_triggers *triggers);

/* What a process's own events say of its end. A forked child leaves by _exit() when its work is done. */
enum sea_last_sign { SEA_CALLED_EXIT, SEA_IDLE_CHILD, SEA_NO_SIGN };
/* Fires the crash trigger if the process has crashed. Call it once the session has all that the process wrote. */
void sea_triggers_note_departure(struct sea_triggers *triggers, const struct sea_peer *peer, enum sea_last_sign sign);
/* Settles the departures that the system tells of late. After the last poll, none is left. */
void sea_triggers_poll(struct sea_triggers *triggers, bool is_last);
/* Writes the number of hits, before a commit. */
void sea_triggers_flush(struct sea_triggers *triggers);
/* Whether a snapshot would be saved after a commit at `ts`. */
bool sea_triggers_are_due(const struct sea_triggers *triggers, int64_t ts, bool has_backlog);
/* After the commit at `ts`: saves a snapshot that is due. After the last commit, any snapshot that waits is due. */
void sea_triggers_committed(struct sea_triggers *triggers, int64_t ts, bool has_backlog, bool is_last);
/* How many snapshots of the triggers are being saved. */
unsigned sea_triggers_saving(const struct sea_triggers *triggers);
