/* seapi.h: what programs that were run with Intel SEAPI expect: its variables, its commands and ftrace's marker. */
#pragma once

#include "client/collector/core/os.h"
#include "client/collector/itt/abi.h"
#include "proto/environment.h"
#include "proto/seapi.h"

/* These two need the process lock. With a folder to save to, the daemon is that of a recorder for this process. */
bool sea_seapi_saves(void);
int sea_seapi_connect(void); /* a descriptor, or a negative errno */
/* For __sea_set_folder, or else __sea_set_ring. */
void sea_seapi_change_settings(bool is_folder, const char *text, size_t length);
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
