/* seapi.h: how the collector talks to the recorder that it starts for INTEL_SEA_SAVE_TO.
 *
 * It runs `seactl seapi-recorder PID`, with a socket as SEA_RECORDER_FD on which the first settings wait. The recorder
 * answers with its daemon's path once it records. Later settings go, each on a new connection, to that path with
 * SEA_SETTINGS_SUFFIX, and are answered in the same way once they hold. */
#pragma once

#include <stdint.h>

#define SEA_RECORDER_COMMAND "seapi-recorder"
#define SEA_SETTINGS_SUFFIX ".in"
#define SEA_CUT_DOMAIN "__sea_cut" /* of the markers that begin cuts, as in an imported SEA folder */
#define SEA_TRACE_MARKER_VARIABLE "SEATRACE_TRACE_MARKER"
#define SEA_TRACEFS "/sys/kernel/tracing"

enum { SEA_RECORDER_FD = 3 };

/* Text, as the program gave it. */
struct sea_seapi_settings {
    char prefix[4000]; /* an absolute path; empty to record nothing */
    char ring_seconds[32];
};
