/* os.h: what seactl needs of the operating system. Functions return 0 or a negative errno unless they say otherwise. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>

int sea_os_send(int fd, const void *bytes, size_t size, int patience_ms);
int sea_os_receive(int fd, void *bytes, size_t size, int patience_ms);
void sea_os_disconnect(int fd);

/* After this, SIGINT, SIGTERM and SIGHUP only make sea_os_interrupted() true. */
void sea_os_catch_interrupts(void);
bool sea_os_interrupted(void);
void sea_os_forget_interrupts(void);

/* While muted, standard error leads nowhere. */
void sea_os_mute_messages(bool mutes);

/* Becomes the command. If it cannot, says why and returns the status that a shell would. */
int sea_os_exec(char **command);

/* Runs the command and returns its status as a shell would. Interrupts are passed on; a command that outlasts one
 * by a few seconds is left running. Returns -1 if it never ran, with `*failure_status` set. */
int sea_os_run(char **command, bool output_to_stderr, int *failure_status);

/* A daemon that is out of the terminal's reach and ends with this process. It can be connected to at once. */
int sea_os_start_daemon(const char *socket_path, const char *state_dir, int *pid, struct sea_error *error);
void sea_os_stop_daemon(int pid);

void sea_os_remove_folder(const char *path);
