/* process_list.h: the connected processes that a caller may know of. */
#pragma once

#include "daemon/producers/producer.h"

/* An stb_ds array that borrows from the producers. With `only`, that process alone, and with its domains. */
Sea__Ctl__Process *sea_list_processes(const struct sea_producers *producers, const struct sea_peer *caller,
                                      const Sea__Ctl__Pid *only);
void sea_free_process_list(Sea__Ctl__Process *processes);
