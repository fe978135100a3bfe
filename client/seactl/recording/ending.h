/* ending.h: how the recording of a command ends. */
#pragma once

#include "client/seactl/sessions/control.h"

/* Returns once the command's descendants and the recorded processes have ended, or the session has, or at an
 * interrupt. Call sea_os_adopt_orphans() before the command runs. */
void sea_wait_for_processes(const char *session_name);
/* Stops the session, and says so if it had ended as its options asked, or if the daemon has died. */
void sea_end_recording(const Sea__Ctl__Session *session);
