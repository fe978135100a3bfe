/* seapi.h: the system calls behind saving.c and mirror.c. All but sea_os_write_marker() may change errno. */
#pragma once

#include "client/collector/seapi/seapi.h"

/* Keeps the variables that a recorder reads, as the environment is safe to read only while we are loaded. */
void sea_os_keep_recorder_environment(void);
/* Runs `seactl COMMAND PID`, detached, with the socket as SEA_RECORDER_FD. Needs the process lock. */
int sea_os_start_helper(const char *command, int socket);
/* Both return 0, once the recorder records as the settings say, or a negative errno. */
int sea_os_start_recorder(const struct sea_seapi_settings *settings, struct sea_endpoint *daemon);
int sea_os_tell_recorder(const struct sea_seapi_settings *settings, const struct sea_endpoint *daemon);
/* Leaves a line in the folder that the process would have been recorded in. */
void sea_os_leave_note(const struct sea_seapi_settings *settings, const char *note);
/* Leaves `out` empty if the result does not fit. */
void sea_os_absolute_path(char *out, size_t capacity, const char *path, size_t length);
void sea_os_open_marker(struct sea_channel *marker, const char *path);
void sea_os_write_marker(const struct sea_channel *marker, const char *text, size_t bytes);
