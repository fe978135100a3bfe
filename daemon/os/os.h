/* os.h: what the daemon needs of the operating system, beyond libuv, peer.h, service.h and poll.h.
 * On Windows a socket is a named pipe, and a descriptor is a handle. */
#pragma once

#include "base/error.h"
#include "proto/region.h"

#include <stdbool.h>
#include <sys/types.h>

struct sea_peer;

/* The socket that the service manager passed, with `*is_own` false, or else a new one at `path`. */
int sea_os_listen(const char *path, bool *is_own, struct sea_error *error);
/* Removes the file of a socket that sea_os_listen() created. */
void sea_os_forget_socket(const char *path);
/* How many connections can wait to be accepted before the next is refused; 0 if that cannot be told. */
size_t sea_os_queue_limit(void);
/* Accepting, sending and receiving never block, and return a negative errno on failure. */
int sea_os_accept(int listener);
/* After -EAGAIN the bytes stay where they are, until they are sent again or the socket is closed. */
ssize_t sea_os_send(int fd, const void *bytes, size_t size);
/* A descriptor that comes with the bytes goes to `*attached` if that is -1, and is closed if not. */
ssize_t sea_os_receive(int fd, void *bytes, size_t size, int *attached);
/* Never waits, whatever a client has made of the descriptor. Accepts -1. */
void sea_os_close(int fd);

/* Gives the heap's free pages back to the system. */
void sea_os_trim_heap(void);

/* The memory that a process offers with the hello that has just been read. */
struct sea_offer {
    const struct sea_peer *peer;
    int socket_fd, attached_fd;
    struct sea_layout layout;
};
/* Maps the offer, if nothing that the process does later can make reading it fault. From here until it is unmapped, the
 * process can tell whether this daemon lives. Fails with -ESRCH if the memory is out of reach, which is no fault of
 * the process. */
int sea_os_region_map(struct sea_region *region, const struct sea_offer *offer, struct sea_error *error);
/* Returns a descriptor for the offer of a SEA_HELLO_SPLICED, or -1 if that cannot have all of the process's events. */
int sea_os_receive_spliced(const struct sea_offer *offer);
void sea_os_region_unmap(struct sea_region *region);
/* Gives the whole pages in that part of a region back to the system. */
void sea_os_free_pages(void *start, size_t bytes);
void sea_os_wake(_Atomic uint32_t *word);

enum sea_clock_kind sea_os_best_clock(void);
uint32_t sea_os_own_uid(void);
/* The most that this process may write into one file. */
uint64_t sea_os_file_size_limit(void);

/* Both are the system's for root and the system service, and a user's own otherwise. The caller frees the path. */
char *sea_os_default_config_path(void);
char *sea_os_default_state_dir(void);
/* Other users cannot list a folder that this creates, and reach their own sessions by name. */
int sea_os_make_state_dir(const char *path, struct sea_error *error);
/* Refuses a session's name that this system cannot give to a file. */
int sea_os_check_file_name(const char *name, struct sea_error *error);
bool sea_os_is_same_file_name(const char *first, const char *second);
/* Drops from a program's name, or a pattern for one, what makes no difference on this system. */
void sea_program_name_fold(char *name);
/* Lets the owner and the privileged read a session, and no one else. */
int sea_os_share_session(const char *path, uint32_t owner, struct sea_error *error);

/* Readies the process to be a daemon. Returns how many descriptors it may have. */
uint64_t sea_os_prepare(void);
