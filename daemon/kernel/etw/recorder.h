/* recorder.h: writes a running logger's events into a session, whatever hands them over. Event-loop thread only. */
#pragma once

#include "daemon/kernel/etw/inbox.h"
#include "daemon/session/sink.h"

struct sea_recorder;

/* Borrows the inbox and the sink, whose filter has the session's options. `caller_pid` is the owner's. The
 * caller listens to the sink's registry as a late source, and leaves it after closing the recorder. */
struct sea_recorder *sea_recorder_open(struct sea_inbox *inbox, struct sea_etw_clock clock, struct sea_sink *sink,
                                       int32_t caller_pid);
/* Later events are not the session's. */
void sea_recorder_end_at(struct sea_recorder *recorder, int64_t ts);
/* Once it has an end and the logger has no more to give: stores all that is left, and writes the ledger. */
void sea_recorder_close(struct sea_recorder *recorder);

/* Stores the events that have had their wait, up to a number. Returns whether that was all of them. */
bool sea_recorder_read(struct sea_recorder *recorder, int64_t now, size_t budget);
/* Events are missing between two times, on any CPU. `events` may be SEA_UNKNOWN_COUNT. */
void sea_recorder_lose(struct sea_recorder *recorder, int64_t ts, int64_t end_ts, uint64_t events);
void sea_recorder_account(struct sea_recorder *recorder);
