/* native_id.h: the last word of every id that comes from seatrace.h, which keeps those apart from ITT's. */
#pragma once

#include <stdint.h>

#define SEA_NATIVE_ID UINT64_C(0x7365617472616365)
