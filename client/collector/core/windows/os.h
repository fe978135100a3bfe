/* os.h: Windows' side of the types and inline functions that ../os.h lists. It keeps windows.h from portable code. */
#pragma once

#include "proto/region.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SEA_EXPORT /* collector.map is the list */
#define SEA_INTERNAL

/* The compiler's thread-local variables are emulated with calls that allocate. This is the loader's own kind, which
 * MSVC uses: every thread has a copy of the module's .tls section, in the array that its TEB points to. The linker
 * sorts the section's parts by name, which puts ours right after the C library's first word; DllMain() makes sure. */
enum { SEA_TLS_OFFSET = 16 };
#define SEA_DEFINE_TLS \
    __attribute__((section(".tls$SEA"), aligned(SEA_TLS_OFFSET))) struct sea_tls_words sea_tls_template = { 0 }
#define SEA_DECLARE_TLS extern struct sea_tls_words sea_tls_template
#define sea_tls (*sea_os_tls())

static inline __attribute__((always_inline)) struct sea_tls_words *sea_os_tls(void)
{
    extern const unsigned long _tls_index;
    char *const *copies;
#ifdef __x86_64__
    __asm__("movq %%gs:0x58, %0" : "=r"(copies));
#else
    __asm__("movl %%fs:0x2c, %0" : "=r"(copies));
#endif
    return (struct sea_tls_words *)(copies[_tls_index] + SEA_TLS_OFFSET);
}

/* A slot in the TEB itself is a load nearer, which shows in an event's cost, so one has a copy of sea_tls.ready.
 * This is its offset, or 0 if the program has taken all 64. */
extern uintptr_t sea_os_slot;
#ifdef __x86_64__
#define SEA_OS_SLOT (*(struct sea_thread * __seg_gs *)sea_os_slot)
#else
#define SEA_OS_SLOT (*(struct sea_thread * __seg_fs *)sea_os_slot)
#endif
#define sea_os_ready() (__builtin_expect(sea_os_slot != 0, 1) ? SEA_OS_SLOT : sea_tls.ready)
#define sea_set_ready(thread) (sea_tls.ready = sea_os_slot ? SEA_OS_SLOT = (thread) : (thread))

#define sea_os_note_frame(word) ((word) = 1)

enum { SEA_FRAME_SLACK = 0, SEA_HAS_SIGNALS = false, SEA_PASSES_BY_ADDRESS = sizeof(void *) == 8 };

/* The daemon copies the region's handle out of the process, which must live until then. */
enum { SEA_ANSWER_TIMEOUT_US = 500000, SEA_EXIT_TIMEOUT_US = 2000000 };

struct sea_critical_section {
    unsigned long last_error;
    int saved_errno;
};

/* A CRITICAL_SECTION. */
typedef struct {
    void *debug_info;
    long counts[2];
    void *handles[2];
    uintptr_t spin_count;
} sea_itt_mutex;

struct sea_own_region {
    struct sea_control *control;
    struct sea_layout layout;
};

bool sea_os_commit(const struct sea_own_region *region, size_t offset, size_t bytes);

static inline void *sea_os_region_at(const struct sea_own_region *region, size_t offset)
{
    return (char *)region->control + offset;
}

/* The OVERLAPPED of a read that ends only when the pipe breaks, or with the thread that began it. */
extern struct sea_alarm {
    _Alignas(64) uintptr_t status;
    uintptr_t rest[4];
} sea_os_alarm;
enum { SEA_ALARM_PENDING = 0x103 };

static inline __attribute__((always_inline)) bool sea_os_alarm_is_quiet(void)
{
    return __atomic_load_n(&sea_os_alarm.status, __ATOMIC_RELAXED) == SEA_ALARM_PENDING;
}

bool sea_os_answer_alarm(const struct sea_channel *channel);
uint32_t sea_os_holder(void);
bool sea_os_holder_was_killed(uint32_t holder);
void *sea_os_itt_function(const char *name, void *(*find)(const char *name));

/* No handle is ever in flight, so this follows only a greeting that has failed. */
static inline void sea_os_region_splice(struct sea_own_region *region, int region_fd, const struct sea_channel *channel)
{
    (void)region;
    (void)region_fd;
    (void)channel;
}
