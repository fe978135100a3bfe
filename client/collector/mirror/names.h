/* names.h: what a record's label stands for, as other tracers need text. None of it takes a lock. */
#pragma once

#include "proto/record.h"

enum { SEA_ADDRESS_BYTES = sizeof("0x0123456789abcdef") };

/* Empty if there is none. Only the daemon has symbols, so a task named by its function gets the function's address. */
const char *sea_name_text(uint64_t label, char address[SEA_ADDRESS_BYTES]);
const char *sea_domain_name(uint64_t label);
enum sea_wire_type sea_counter_type(uint64_t label);
