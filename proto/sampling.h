/* sampling.h: the rates at which a session may sample, and who opens its perf events. */
#pragma once

/* The default is off the round number, so that it does not keep step with a program's own timers. */
enum { SEA_DEFAULT_SAMPLE_HZ = 999, SEA_MAX_SAMPLE_HZ = 10000 };

/* seatrace-opener's socket, and the variable that names another. */
#define SEA_OPENER_SOCKET "/run/seatrace/opener"
#define SEA_OPENER_VARIABLE "SEATRACE_OPENER"

/* Yama lets only a process's ancestors read its memory, and a private daemon is not one. This variable has the number
 * of its socket to the `seactl record` that is. It sends a pid as an int32_t, and gets that back with the descriptor.
 */
#define SEA_ANCESTOR_VARIABLE "SEATRACE_ANCESTOR_FD"
