/* os.h: all that the collector asks of the operating system. Nothing here allocates, and only the functions that say
 * so may change errno; their callers hold the process lock, which restores it. */
#pragma once

#include "proto/environment.h"
#include "proto/region.h"

#include <stdbool.h>

struct sea_channel;

/* Each of these has the types and the inline functions that differ:
 *
 *   SEA_EXPORT, SEA_INTERNAL
 *   SEA_DECLARE_TLS, SEA_DEFINE_TLS   make `sea_tls` the calling thread's struct sea_tls_words
 *   sea_os_note_frame(word)           stores the caller's place on its stack, or else anything but 0
 *   sea_os_ready(), sea_set_ready(t)  the quickest way to read sea_tls.ready, and the only way to write it
 *   SEA_HAS_SIGNALS                   whether the program's code can interrupt a thread anywhere
 *   SEA_PASSES_BY_ADDRESS             whether a structure, such as an id, is passed as the address of a copy
 *   struct sea_critical_section
 *   sea_itt_mutex                     as in ITT's static part
 *   struct sea_own_region             the process's view of its region, with a `control` and a `layout`
 *   sea_os_commit(region, offset, n)  must succeed before a part of the region is first written
 *   sea_os_region_at(region, offset)  its address from then on. Only the bytes of one block or slot are contiguous
 *   sea_os_region_splice(region, ...) sends a part of it as proto/spliced.h says, and limits it to that part
 *   SEA_ANSWER_TIMEOUT_US             how long a new process waits to learn whether it is wanted
 *   SEA_EXIT_TIMEOUT_US               how long one that ends waits for the daemon to take its region
 *   sea_os_alarm_is_quiet()           false if the daemon may have died without marking the gate
 *   sea_os_answer_alarm(channel)      whether it has. Needs the process lock. The channel is NULL without a daemon
 *   sea_os_holder()                   names the caller in the process lock: not 0, and of 31 bits
 *   sea_os_holder_was_killed(holder)
 *   sea_os_itt_function(name, find)   the function for a name in ITT's table, given `find` for Linux's names */
#ifdef _WIN32
#include "client/collector/core/windows/os.h"
#else
#include "client/collector/core/linux/os.h"
#endif

uint64_t sea_os_monotonic_ns(void);
/* Cheap, but only good to a few milliseconds. Wraps. */
uint32_t sea_os_coarse_ms(void);
uint64_t sea_os_thread_cpu_ns(void);
uint64_t sea_os_resident_bytes(void);

/* Sleeps until the word is woken, at most timeout_us, and not at all unless it holds `expected`. */
void sea_os_wait(_Atomic uint32_t *word, uint32_t expected, uint32_t timeout_us);
void sea_os_wake(_Atomic uint32_t *word);

/* Holds off signal handlers and cancellation, and keeps errno and Windows' last error, until sea_os_leave_critical().
 */
void sea_os_enter_critical(struct sea_critical_section *section);
void sea_os_leave_critical(const struct sea_critical_section *section);

int32_t sea_os_pid(void);
/* A number that exec changes, or 0. */
uint32_t sea_os_image(void);
int32_t sea_os_tid(void);
/* Tells the caller from other threads that have had its number, where that is soon used again. Otherwise 0. */
uint64_t sea_os_thread_birth(void);
bool sea_os_thread_is_gone(int32_t tid, uint64_t birth);
void sea_os_thread_name(char name[16]);
/* Leaves the name alone if it cannot be read. Needs the process lock. */
void sea_os_other_thread_name(int32_t tid, char name[16]);
void sea_os_process_name(char name[16]);
/* Once per process, and then once by each thread whose end should be reported. */
void sea_os_watch_threads(void (*on_exit)(void *));
void sea_os_watch_this_thread(void);
void sea_os_on_fork(void (*in_child)(void));

/* What has become of the call at `frame`, now that its thread is at `here`. */
enum sea_call_state {
    SEA_CALL_LEFT,        /* by a jump */
    SEA_CALL_INTERRUPTED, /* by a handler, which will return to it */
    SEA_CALL_SUSPENDED,   /* it seems to be on another stack, and may go on at any time */
};
enum sea_call_state sea_os_call_state(uintptr_t frame, uintptr_t here);
/* Whether reading the byte would not fault. */
bool sea_os_is_readable(const void *address);
/* Return addresses, innermost first. The first call loads the unwinder, which allocates. */
size_t sea_os_backtrace(void **frames, size_t capacity);
void sea_os_debug(const char *what, int error);

/* The rest may change errno. Failures are NULL or a negative errno. */

void *sea_os_allocate(size_t bytes);
/* For a multiple of SEA_HUGE_PAGE_BYTES, in such pages if the system gives them. */
enum { SEA_HUGE_PAGE_BYTES = 2 << 20 };
void *sea_os_allocate_huge(size_t bytes);
/* Gives back the memory of pages that will only be read again. Each then holds what it did, or zeros. */
void sea_os_discard(void *pages, size_t bytes);
#ifdef __aarch64__
#define SEA_LARGEST_PAGE_BYTES 65536
#else
#define SEA_LARGEST_PAGE_BYTES 4096
#endif
/* Has the pages read as zeros in a child process, however that was forked. */
void sea_os_wipe_on_fork(void *pages, size_t bytes);

/* Makes a sealed region, as large as the process may, and returns its descriptor. The control block and the free queue
 * are ready for use. */
int sea_os_region_create(struct sea_own_region *region);
/* Maps more of it after sea_os_commit() has failed. The part before that offset must be mapped. Needs the process lock.
 */
bool sea_os_region_extend(struct sea_own_region *region, size_t offset);
/* Unmaps all but the control block, which late callers may still touch. */
void sea_os_region_release(const struct sea_own_region *region);
/* Frees the region's pages. It stays mapped. */
void sea_os_region_empty(const struct sea_own_region *region);
/* Puts private zeros in the region's place, so that a child cannot write to its parent's. */
void sea_os_region_disown(const struct sea_own_region *region, bool control_only);
void sea_os_close(int fd);

/* The program may close our descriptor and reuse its number, so each use checks that it is still the same socket. */
struct sea_channel {
    int fd;
    uint64_t device, inode;
};
void sea_os_channel_adopt(struct sea_channel *channel, int fd);
/* Never blocks. `attached_fd` is -1 for none. */
int sea_os_channel_send(const struct sea_channel *channel, const void *message, size_t bytes, int attached_fd);
/* Returns one of two connected sockets. */
int sea_os_socket_pair(int *other);
/* Takes one of the places for a descriptor on its way to that daemon. */
bool sea_os_reserve_in_flight(const struct sea_endpoint *endpoint, bool may_wait);
bool sea_os_channel_is_ours(const struct sea_channel *channel);
bool sea_os_channel_is_hung_up(const struct sea_channel *channel);
void sea_os_channel_close(struct sea_channel *channel);

struct sea_mapping {
    uintptr_t start, end;
    uint64_t file_offset;
    const char *path; /* empty unless a file is mapped */
};
/* Calls `visit` for each executable mapping, in order of address. */
void sea_os_each_code_mapping(void (*visit)(const struct sea_mapping *mapping));
int sea_os_open_module(const char *path);

/* Up to `capacity` bytes of the file that the variable names, and then a zero, never freed. NULL on failure. */
char *sea_os_load_named_file(const char *variable, size_t capacity);
