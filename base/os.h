/* os.h: the few calls to the operating system that libuv lacks. Callers free returned text. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The session's clock, which is SEA_CLOCK_NAME, and the wall clock. */
int64_t sea_now_ns(void);
int64_t sea_wall_ns(void);
/* The session's clock plus any time asleep that it leaves out. */
int64_t sea_boot_ns(void);

/* Up to max_bytes of a file, with a zero byte after them. NULL and errno on failure. `bytes` may be NULL. */
char *sea_read_file(const char *path, size_t max_bytes, size_t *bytes);
char *sea_boot_id(void);
char *sea_host_name(void);

/* For the system's own code of a failure, as sqlite3_system_errno() gives it. 0 for 0. */
int sea_errno_of(int system_code);

/* Creates the folder and any above it that are missing. */
int sea_make_folders(const char *path, int mode, struct sea_error *error);

/* Marks a file or folder as in use for as long as the returned descriptor is open, or its owner lives. A negative
 * errno on failure, -EWOULDBLOCK if another has it. Closing drops the process's SQLite locks on the file too.
 * A file's lock holds across NFS and SMB. A folder's may hold on this machine alone. */
int sea_lock_path(const char *path);
bool sea_path_is_locked(const char *path);
/* Whether the lock's holder is known to be another machine, which shares the file system. */
bool sea_path_is_locked_elsewhere(const char *path);

/* What follows the last separator. */
const char *sea_file_name(const char *path);

/* Where that file belongs among Seatrace's in the user's cache. NULL for a user with no home. */
char *sea_cache_path(const char *name);

/* The absolute path of an installed file, given relative to the folder of the running program. */
char *sea_installed_path(const char *relative);
