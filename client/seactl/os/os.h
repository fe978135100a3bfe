/* os.h: what seactl needs of the operating system. Functions return 0 or a negative errno unless they say otherwise. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

int sea_os_send_all(int fd, const void *bytes, size_t size, int patience_ms);
int sea_os_receive(int fd, void *bytes, size_t size, int patience_ms);
void sea_os_disconnect(int fd);

/* After this, SIGINT, SIGTERM and SIGHUP, or Ctrl+C and its like, only make sea_os_interrupted() true. */
void sea_os_catch_interrupts(void);
bool sea_os_interrupted(void);
void sea_os_forget_interrupts(void);

/* While muted, standard error leads nowhere. */
void sea_os_mute_messages(bool mutes);

/* For sea_os_exec() and sea_os_run(), `command` is the end of seactl's own arguments. */

/* Becomes the command, or on Windows waits for it and returns its status. If it cannot, says why and returns the status
 * that a shell would. */
int sea_os_exec(char **command);

/* Runs the command and sets its status as a shell would. Interrupts are passed on; a command that outlasts one by a
 * few seconds is left running. False if it never ran. */
bool sea_os_run(char **command, bool output_to_stderr, int *status);

/* From now on, descendants whose parents end become this process's children, or on Windows stay in its job. */
void sea_os_adopt_orphans(void);
/* Collects those that have ended, and says whether any still runs. */
bool sea_os_has_orphans(void);

bool sea_os_may_trace_kernel(void);
extern const char sea_os_system_socket[];
/* A path that leads to the socket from any folder. The caller frees it. */
char *sea_os_absolute_socket(const char *path);
/* A new place for a daemon to listen, or NULL. `*folder` is one that was made for it, or NULL. The caller frees both.
 */
char *sea_os_private_socket(char **folder, struct sea_error *error);

/* A daemon that is out of the terminal's reach and ends with this process. It can be connected to at once. */
int sea_os_start_daemon(const char *socket_path, const char *state_dir, int *pid, struct sea_error *error);
/* The first does not wait, and may be left out. */
void sea_os_begin_stopping_daemon(int pid);
void sea_os_stop_daemon(int pid);

/* Takes the collector's path, and gives one that any program's ITT can load it by. Accepts NULL. */
char *sea_os_path_for_itt(char *path);

/* A new folder that only the user can enter, within `parent`, or within the temporary folder for NULL. */
char *sea_make_temporary_folder(const char *parent, struct sea_error *error);
bool sea_is_same_file(const char *path, const char *other);
void sea_os_remove_folder(const char *path);
/* As mkstemp(), with the permissions of the file that it is to replace, or for NULL those of any new file. */
int sea_os_create_unique(char *pattern, const struct stat *replaced);
/* After these, a write past the limit on a file's size, or one that nobody reads, fails and does not end the program.
 */
void sea_os_outlive_size_limit(void);
void sea_os_outlive_readers(void);

/* Says so if it cannot. */
void sea_os_open_browser(const char *address);
