/* schedule.h: when the rings are read: every millisecond while many events come, and seldom while few do. */
#pragma once

#include "daemon/producers/producer.h"

void sea_producers_open(struct sea_producers *producers, struct sea_sessions *sessions);
/* Ends every producer. The loop must run out before sea_producers_release(). */
void sea_producers_stop(struct sea_producers *producers);
void sea_producers_release(struct sea_producers *producers);
