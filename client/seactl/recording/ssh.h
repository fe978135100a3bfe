/* ssh.h: one connection through the user's own ssh, shared by all the commands that are run over it. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

struct sea_ssh {
    const char *destination;
    char *control_path;
};

/* `command` is for the account's shell, whichever that is. These return its exit status, which is 255 if ssh failed. */
int sea_ssh_run(const struct sea_ssh *ssh, const char *command, bool output_to_stderr);
/* Either path may be NULL. */
int sea_ssh_transfer(const struct sea_ssh *ssh, const char *command, const char *input_path, const char *output_path);
/* Runs a script with sh, and gives what it printed. With no `ssh`, on this machine. */
int sea_ssh_script(const struct sea_ssh *ssh, const char *script, char **output);
void sea_ssh_close(const struct sea_ssh *ssh);

struct sea_clock_estimate {
    int64_t offset_ns; /* the other machine's session clock, less ours */
    int64_t error_ns;  /* the most by which that can be wrong */
};
/* `command` answers each line with its clock. Returns 0 or -1. */
int sea_ssh_estimate_clock(const struct sea_ssh *ssh, const char *command, struct sea_clock_estimate *estimate);
