/* inbox.h: takes events from the thread that ETW calls to the event loop, and puts them in the order of time.
 * Each CPU's buffer comes when it is full or once a second, so an event has to wait for those of quieter CPUs. */
#pragma once

#include "base/units.h"
#include "formats/etw/event.h"

#define SEA_INBOX_HOLD_NS (1500 * SEA_NS_PER_MS)

struct sea_inbox;

/* Beyond most of `max_bytes`, events go on without their wait. */
struct sea_inbox *sea_inbox_new(struct sea_etw_clock clock, size_t max_bytes);
void sea_inbox_free(struct sea_inbox *inbox);

/* For ETW's thread. Copies the event. Blocks while the inbox is full, so that ETW drops events, and counts them. */
void sea_inbox_put(struct sea_inbox *inbox, const struct sea_etw_event *event);
/* For any thread. From now on, what is put is thrown away. */
void sea_inbox_shut(struct sea_inbox *inbox);

/* Takes in what has been put. Returns the time before which no more events are to be expected. */
int64_t sea_inbox_collect(struct sea_inbox *inbox, int64_t now);
/* The earliest event, unless that is later than `until`, or NULL. It lasts until the next call. */
const struct sea_etw_event *sea_inbox_next(struct sea_inbox *inbox, int64_t until, int64_t *ts);
