/* seapi.h: what programs that were run with Intel SEAPI expect: its variables, its commands and ftrace's marker. */
#pragma once

#include "client/collector/itt/abi.h"
#include "client/collector/os.h"
#include "proto/environment.h"
#include "proto/seapi.h"

/* These two need the process lock. With a folder to save to, the daemon is that of a recorder for this process. */
bool sea_seapi_saves(void);
int sea_seapi_connect(void); /* a descriptor, or a negative errno */
/* NULL unless this process has a recorder. */
const struct sea_endpoint *sea_seapi_daemon(void);

/* What the static part is to call instead of `function`, which is ours for the entry of that name. Mostly itself. */
void *sea_seapi_interpose(const char *name, void *function);
/* Switches off the module's domains that INTEL_SEA_FILTER does. */
void sea_seapi_filter_domains(const struct itt_global *global);

/* For seapi.c: the same for SEATRACE_TRACE_MARKER, and a line that relates ftrace's clock to ours. */
void *sea_mirror_interpose(const char *name, void *function);
void sea_mirror_clock(void);

/* One row of an interposer's table: `next_NAME` gets our function, and the static part gets NAME. */
struct sea_interposer {
    const char *name;
    void (*function)(void);
    void *next;
};
#define SEA_INTERPOSER(function) \
    { \
        "__itt_" #function, (void (*)(void))(function), &next_##function \
    }
#define SEA_NEXT(function) static __typeof__(function) *next_##function
/* The table ends with a null name. */
void *sea_interpose(const struct sea_interposer *table, const char *name, void *function);

/* What these ask of the operating system. All but sea_os_write_marker() may change errno. */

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
/* Up to `capacity` bytes and then a zero, never freed. NULL on failure. */
char *sea_os_load_file(const char *path, size_t capacity);
void sea_os_open_marker(struct sea_channel *marker, const char *path);
void sea_os_write_marker(const struct sea_channel *marker, const char *text, size_t bytes);
