/* ftrace.h: what seactl and the collector agree on for --trace-marker. */
#pragma once

#define SEA_TRACE_MARKER_VARIABLE "SEATRACE_TRACE_MARKER"
#define SEA_TRACEFS "/sys/kernel/tracing"
