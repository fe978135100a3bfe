/* os.h: Linux's side of the types and inline functions that ../os.h lists. */
#pragma once

#include "proto/region.h"

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SEA_EXPORT __attribute__((visibility("default")))
#define SEA_INTERNAL __attribute__((visibility("hidden")))

/* In glibc the first touch of dynamic TLS may allocate. Initial-exec space is scarce: keep this small. musl allocates
 * when it loads a library, and refuses to load one with initial-exec TLS. */
#ifdef __GLIBC__
#define SEA_TLS_MODEL __attribute__((tls_model("initial-exec")))
#else
#define SEA_TLS_MODEL
#endif
#define SEA_DEFINE_TLS _Thread_local struct sea_tls_words sea_tls SEA_TLS_MODEL = { .ready = &sea_no_thread }
#define SEA_DECLARE_TLS extern _Thread_local struct sea_tls_words sea_tls SEA_TLS_MODEL
#define sea_os_ready() sea_tls.ready
#define sea_set_ready(thread) (sea_tls.ready = (thread))

#if defined(__x86_64__)
#define sea_os_note_frame(word) __asm__ volatile("mov %%rsp, %0" : "=m"(word))
#elif defined(__i386__)
#define sea_os_note_frame(word) __asm__ volatile("mov %%esp, %0" : "=m"(word))
#else
#define sea_os_note_frame(word) ((word) = (uintptr_t)__builtin_frame_address(0))
#endif

/* A signal's frame is larger than this, and the collector's own frames on the way into a call are smaller. */
enum { SEA_FRAME_SLACK = 1024 };

enum { SEA_HAS_SIGNALS = true, SEA_PASSES_BY_ADDRESS = false };

/* The region travels with the greeting, so it outlives a process that has had no answer. */
enum { SEA_ANSWER_TIMEOUT_US = 50000, SEA_EXIT_TIMEOUT_US = 0 };

struct sea_critical_section {
    sigset_t signals;
    int cancel_state, saved_errno;
};

typedef pthread_mutex_t sea_itt_mutex;

/* A region is mapped in parts, as mlockall() and RLIMIT_AS count address space whether it is touched or not. */
enum {
    SEA_PART_BYTES = 256 << 10,
    SEA_MAX_PARTS = (2 * SEA_MAX_BUFFER_BYTES + SEA_MAX_BLOCKS / 2 * SEA_SLOT_BYTES) / SEA_PART_BYTES + 2,
};

struct sea_own_region {
    struct sea_control *control;
    struct sea_layout layout;
    char *_Atomic parts[SEA_MAX_PARTS];
    bool has_next_page[SEA_MAX_PARTS];
};

static inline bool sea_os_commit(const struct sea_own_region *region, size_t offset, size_t bytes)
{
    (void)bytes;
    return region->parts[offset / SEA_PART_BYTES];
}

static inline void *sea_os_region_at(const struct sea_own_region *region, size_t offset)
{
    return region->parts[offset / SEA_PART_BYTES] + offset % SEA_PART_BYTES;
}

void sea_os_region_splice(struct sea_own_region *region, int region_fd, const struct sea_channel *channel);

/* For one constructor, which must call it. */
void sea_os_before_fork(void (*hook)(void));
/* Has forks wait for that constructor. It may be called while the library is being relocated. For glibc alone. */
void sea_os_watch_forks_early(void);

/* The kernel marks the gate itself. */
static inline bool sea_os_alarm_is_quiet(void)
{
    return true;
}

static inline bool sea_os_answer_alarm(const struct sea_channel *channel)
{
    (void)channel;
    return false;
}

/* No thread dies alone behind its critical section, so holders need not be told apart. */
static inline uint32_t sea_os_holder(void)
{
    return 1;
}

static inline bool sea_os_holder_was_killed(uint32_t holder)
{
    (void)holder;
    return false;
}

static inline void *sea_os_itt_function(const char *name, void *(*find)(const char *name))
{
    return find(name);
}
