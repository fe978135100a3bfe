/* recorder_os.h: what the recorder for INTEL_SEA_SAVE_TO needs of the operating system. See proto/seapi.h. */
#pragma once

#include "base/error.h"
#include "proto/seapi.h"

#include <stdbool.h>

/* Lets go of all that it inherited from the program but SEA_RECORDER_FD, and of standard error unless it is to speak.
 * Returns a descriptor that tells when the process has ended, or a negative errno. */
int sea_os_leave_program(int pid, bool keeps_stderr);
int sea_os_listen_for_settings(const char *daemon_path);
/* A connection with new settings, or -1 once the process has ended or we are told to. */
int sea_os_await_settings(int listener, int process);
