/* os.h: what the daemon needs of the operating system, beyond libuv and peer.h. */
#pragma once

#include "base/error.h"
#include "proto/region.h"

#include <stdbool.h>
#include <sys/types.h>

/* The socket that the service manager passed, with `*is_own` false, or else a new one at `path`. */
int sea_os_listen(const char *path, bool *is_own, struct sea_error *error);
/* These three never block, and return a negative errno on failure. */
int sea_os_accept(int listener);
ssize_t sea_os_send(int fd, const void *bytes, size_t size);
/* A descriptor that comes with the bytes goes to `*attached` if that is -1, and is closed if not. */
ssize_t sea_os_receive(int fd, void *bytes, size_t size, int *attached);
void sea_os_close(int fd); /* accepts -1 */

/* Maps what a process sent, if nothing that it does later can make reading it fault. From here until it is unmapped,
 * the gate shows whether this daemon lives. */
int sea_os_region_map(struct sea_region *region, int fd, uint32_t block_count_untrusted, struct sea_error *error);
void sea_os_region_unmap(struct sea_region *region);
void sea_os_wake(_Atomic uint32_t *word);

/* What a file is, whatever its name. False unless it is a regular one. */
struct sea_file_id {
    uint64_t device, inode, changed_ns;
};
bool sea_os_file_id(int fd, struct sea_file_id *id);

enum sea_clock_kind sea_os_best_clock(void);
uint32_t sea_os_own_uid(void);
/* The id of the group seatrace, or -1. */
int64_t sea_os_privileged_group(void);
/* Lets the owner and that group read a session, and no one else. */
int sea_os_share_session(const char *path, uint32_t owner, struct sea_error *error);
char *sea_os_default_state_dir(void);

/* Readies the process to be a daemon. Returns how many descriptors it may have. */
uint64_t sea_os_prepare(void);
/* For the service manager: "READY=1" and the like. */
void sea_os_notify(const char *state);
/* How often it wants to hear "WATCHDOG=1", or 0. */
uint64_t sea_os_watchdog_ms(void);
