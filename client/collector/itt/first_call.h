/* first_call.h: ITT's static part holds a mutex while it loads us, which a child forked meanwhile would wait for. */
#pragma once

#include "client/collector/itt/abi.h"

/* In this order, on the thread that is in __itt_api_init(). */
void sea_first_call_begin(struct itt_global *global);
void sea_first_call_note_bound(void);
void sea_first_call_end(struct itt_global *global);

/* Whether the module is an OpenMP runtime that --with openmp traces, whose waits would otherwise count twice. */
bool sea_is_traced_by_adapter(const struct itt_global *global);
