#include "client/collector/core/process.h"

#include "client/collector/core/dictionary.h"
#include "client/collector/core/link.h"
#include "client/collector/core/thread.h"

enum { ARENA_BYTES = 256 << 10, LOCK_NAP_US = 10000 };
enum { FREE, CONTENDED }; /* the lock's other bits are its holder */

struct sea_unforked sea_unforked;
static bool is_set_up;
static uint32_t last_epoch, incarnation;

static void notice_birth(void)
{
    incarnation++;
    sea_link_after_fork(sea_thread_is_in_call());
    sea_thread_after_fork();
    sea_process_announce_change();
}

/* Lets go of the parent's socket and memory at once. A child of a raw clone() does so at its first call instead. */
static void in_child(void)
{
    struct sea_critical_section section;
    atomic_store(&sea_unforked.epoch, 0);
    atomic_store(&sea_unforked.lock, FREE);
    sea_lock(&section);
    sea_unlock(&section);
}

/* The loader runs constructors one at a time, before any entry point can be called. */
__attribute__((constructor)) static void set_up(void)
{
    struct sea_critical_section section;
    sea_os_enter_critical(&section);
    is_set_up = sea_dictionary_set_up();
    if (is_set_up) {
        sea_os_wipe_on_fork(&sea_unforked, sizeof(sea_unforked));
        sea_process_announce_change();
        sea_link_set_up();
        sea_thread_set_up();
        sea_os_on_fork(in_child);
    }
    sea_os_leave_critical(&section);
}

__attribute__((destructor)) static void note_exit(void)
{
    struct sea_link *link = sea_link_current();
    if (!link || !sea_process_epoch())
        return;
    struct sea_control *control = link->region.control;
    control->has_exited = true;
    if (SEA_EXIT_TIMEOUT_US > 0 && !(control->gate.owner & SEA_OWNER_GONE) &&
        !sea_os_channel_is_hung_up(&link->channel))
        sea_os_wait(&control->gate.generation, 0, SEA_EXIT_TIMEOUT_US);
}

bool sea_process_start(void)
{
    if (!is_set_up)
        return false;
    struct sea_critical_section section;
    sea_lock(&section);
    sea_link_maintain();
    sea_unlock(&section);
    return true;
}

/* ExitProcess() kills the other threads wherever they are, and then runs destructors, which may emit. */
static void wait_for_lock(void)
{
    const uint32_t own = sea_os_holder() << 1 | CONTENDED;
    for (uint32_t seen = FREE; !atomic_compare_exchange_strong(&sea_unforked.lock, &seen, own); seen = FREE) {
        uint32_t held = seen | CONTENDED;
        if (!atomic_compare_exchange_strong(&sea_unforked.lock, &seen, held))
            continue;
        sea_os_wait(&sea_unforked.lock, held, LOCK_NAP_US);
        if (sea_unforked.lock == held && sea_os_holder_was_killed(held >> 1) &&
            atomic_compare_exchange_strong(&sea_unforked.lock, &held, own)) {
            sea_dictionary_recount();
            sea_link_publish_missing();
            sea_process_announce_change();
            return;
        }
    }
}

void sea_lock(struct sea_critical_section *section)
{
    sea_os_enter_critical(section);
    uint32_t expected = FREE;
    if (!atomic_compare_exchange_strong(&sea_unforked.lock, &expected, sea_os_holder() << 1))
        wait_for_lock();
    if (atomic_load(&sea_unforked.epoch) == 0)
        notice_birth();
}

void sea_unlock(const struct sea_critical_section *section)
{
    if (atomic_exchange(&sea_unforked.lock, FREE) & CONTENDED)
        sea_os_wake(&sea_unforked.lock);
    sea_os_leave_critical(section);
}

void sea_process_announce_change(void)
{
    last_epoch = last_epoch == UINT32_MAX ? 1 : last_epoch + 1;
    atomic_store(&sea_unforked.epoch, last_epoch);
}

uint32_t sea_process_incarnation(void)
{
    return incarnation;
}

void *sea_allocate(size_t bytes)
{
    static struct arena {
        _Atomic size_t used;
    } * _Atomic arena;

    if (bytes > ARENA_BYTES / 4)
        return sea_os_allocate(bytes);
    size_t alignment = bytes >= 1024 ? 128 : 16;
    size_t start = arena ? (arena->used + alignment - 1) & ~(alignment - 1) : ARENA_BYTES;
    if (start + bytes > ARENA_BYTES) {
        struct arena *fresh = sea_os_allocate(ARENA_BYTES);
        if (!fresh)
            return NULL;
        fresh->used = start = alignment;
        arena = fresh;
    }
    arena->used = start + bytes;
    return (char *)arena + start;
}
