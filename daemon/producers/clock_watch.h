/* clock_watch.h: notices suspends, jumps of the processor's counter and changes of the kernel's clock source. */
#pragma once

#include "daemon/producers/producer.h"

/* Notes each in the sessions that were recording, and has the producers read the clock that is now the best. */
void sea_producers_watch_clock(struct sea_producers *producers, bool asks_kernel_now);
