/* surplus.h: gives the pages of a past backlog back to the system. */
#pragma once

#include "daemon/producers/producer.h"

/* Call it before each round of reading, when the free queue is at its shortest. */
void sea_surplus_watch(struct sea_producer *producer, int64_t ts);
/* For a producer that will not be read for a while. */
void sea_surplus_release(struct sea_producer *producer);
