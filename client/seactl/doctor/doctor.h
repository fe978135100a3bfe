/* doctor.h: the checks of `seactl doctor`. Each adds its findings, in the order in which they are shown. */
#pragma once

#include "client/seactl/sessions/control.h"

#include <stdbool.h>
#include <stdio.h>

#define SEA_ADD_ITT \
    "use a build with ITT (oneTBB: TBB_USE_PROFILING_TOOLS=2; OpenVINO: ENABLE_PROFILING_ITT); sampling, --with " \
    "and --kernel need none"

/* A warning limits what can be recorded, and a failure prevents it. */
enum sea_doctor_verdict { SEA_VERDICT_OK, SEA_VERDICT_WARNING, SEA_VERDICT_FAILURE };

struct sea_finding {
    const char *check;
    enum sea_doctor_verdict verdict;
    char *text, *fix;
};

struct sea_doctor {
    struct sea_finding *findings; /* an stb_ds array */
    Sea__Ctl__Reply *status;      /* NULL without a daemon */
    bool needs_daemon;            /* a process that is running can be recorded in no other way */
};

/* `fix` is NULL for a good verdict. */
void sea_doctor_add(struct sea_doctor *doctor, const char *check, enum sea_doctor_verdict verdict, const char *fix,
                    const char *format, ...) SEA_PRINTF(5);
#define sea_doctor_pass(doctor, check, ...) sea_doctor_add(doctor, check, SEA_VERDICT_OK, NULL, __VA_ARGS__)
#define sea_doctor_warn(doctor, check, ...) sea_doctor_add(doctor, check, SEA_VERDICT_WARNING, __VA_ARGS__)
#define sea_doctor_fail(doctor, check, ...) sea_doctor_add(doctor, check, SEA_VERDICT_FAILURE, __VA_ARGS__)

/* An error is its cause, a semicolon and its remedy. */
void sea_doctor_add_error(struct sea_doctor *doctor, const char *check, enum sea_doctor_verdict verdict,
                          const char *text);
/* Sets `status`, or else adds a finding and returns false. */
bool sea_check_daemon_answers(struct sea_doctor *doctor);

/* NULL for all but a regular file, as opening or reading a device may have effects. */
FILE *sea_open_regular(const char *path);
bool sea_has_itt(const char *path);

/* The paths of a process's modules, or NULL. */
struct sea_loaded {
    char *carrier, *collector;
    bool is_replaced; /* the collector's file */
};
void sea_report_loaded(struct sea_doctor *doctor, const struct sea_loaded *loaded, bool has_sound_environment);
/* The value of INTEL_ITTNOTIFY_GROUPS, or NULL. */
void sea_check_groups(struct sea_doctor *doctor, const char *groups);

/* The daemon, permissions, the clock, kernel tracing and sampling. Sets `status`. */
void sea_check_machine(struct sea_doctor *doctor);

/* Of a process, or with a pid of 0 of this one, which needs no collector. */
void sea_check_environment(struct sea_doctor *doctor, int pid, bool is_32_bit);
/* The same on Linux, where the program's file says which collector it needs, and `loaded` whether it needs one. */
void sea_check_environment_for(struct sea_doctor *doctor, int pid, const char *program,
                               const struct sea_loaded *loaded);
void sea_check_program(struct sea_doctor *doctor, const char *name);
/* True if it has loaded the collector. */
bool sea_check_process(struct sea_doctor *doctor, int pid);
/* For a process that has the collector. Records it for that long, to learn which of its domains are silent. */
void sea_check_events(struct sea_doctor *doctor, int pid, int64_t listen_ns);
