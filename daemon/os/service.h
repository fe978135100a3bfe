/* service.h: how the daemon is started and told to stop, from a terminal or by the service manager. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <uv.h>

/* What --help says between the usage and the options that all systems have. */
extern const char sea_service_help[];

/* Runs the program, as a service if it was started as one, and returns its exit status. */
int sea_service_main(int argc, char **argv, int (*run)(int argc, char **argv));

/* Where it listens unless it is told. NULL if SEATRACE_SOCKET is too long. */
const char *sea_service_default_socket(void);

/* Neither is called after `stop`. Waiting for them does not keep the loop running. */
struct sea_service_requests {
    void (*stop)(void), (*reload)(void);
};
void sea_service_watch(uv_loop_t *loop, bool is_private, struct sea_service_requests requests);

void sea_service_tell_ready(void);
void sea_service_tell_stopping(void);
