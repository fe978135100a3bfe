/* doctor.h: the checks of `seactl doctor`. Each adds its findings, in the order in which they are shown. */
#pragma once

#include "client/seactl/control.h"

#include <stdbool.h>

/* A warning limits what can be recorded, and a failure prevents it. */
enum sea_verdict { SEA_VERDICT_OK, SEA_VERDICT_WARNING, SEA_VERDICT_FAILURE };

struct sea_finding {
    const char *check;
    enum sea_verdict verdict;
    char *text, *fix;
};

struct sea_doctor {
    struct sea_finding *findings; /* an stb_ds array */
    Sea__Ctl__Reply *status;      /* NULL without a daemon */
};

/* `fix` is NULL for a good verdict. */
void sea_doctor_add(struct sea_doctor *doctor, const char *check, enum sea_verdict verdict, const char *fix,
                    const char *format, ...) SEA_PRINTF(5);
#define sea_doctor_pass(doctor, check, ...) sea_doctor_add(doctor, check, SEA_VERDICT_OK, NULL, __VA_ARGS__)
#define sea_doctor_warn(doctor, check, ...) sea_doctor_add(doctor, check, SEA_VERDICT_WARNING, __VA_ARGS__)
#define sea_doctor_fail(doctor, check, ...) sea_doctor_add(doctor, check, SEA_VERDICT_FAILURE, __VA_ARGS__)

/* The daemon, permissions, the clock and tracefs. Sets `status`. */
void sea_check_machine(struct sea_doctor *doctor);

/* Of a process, or with a pid of 0 of this one, which needs no collector. */
void sea_check_environment(struct sea_doctor *doctor, int pid, bool is_32_bit);
void sea_check_program(struct sea_doctor *doctor, const char *name);
/* True if it has loaded the collector. */
bool sea_check_process(struct sea_doctor *doctor, int pid);
/* For a process that has the collector. Records it for that long, to learn which of its domains are silent. */
void sea_check_events(struct sea_doctor *doctor, int pid, int64_t listen_ns);
