/* attachment.h: which sessions record a producer. */
#pragma once

#include "daemon/producers/producer.h"

/* Attaches each session that wants a new producer. */
void sea_producer_attach_all(struct sea_producer *producer);
/* Attaches a session that has just started, if it wants the producer. */
void sea_producer_offer(struct sea_producer *producer, struct sea_session *session);
/* Opens the tasks of threads that have been silent since the session was attached, as a thread that hangs never tells
 * of them. It does so once, a moment after the attachment or at once. Returns the reason to cut the producer off, or
 * NULL. */
const char *sea_producer_find_silent_threads(struct sea_producer *producer, const struct sea_session *session,
                                             bool at_once);
/* Ends the attachment of a session, or of all for NULL, once it has all that the process has written. With a
 * `skip_reason` that is counted as lost, and with a `cut_reason` it is not even read.
 * Returns the reason to cut the producer off, or NULL. */
const char *sea_producer_detach(struct sea_producer *producer, const struct sea_session *session,
                                const char *skip_reason, const char *cut_reason);
