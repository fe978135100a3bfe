#include "client/collector/core/process.h"

enum { ARENA_BYTES = 256 << 10, LOCK_NAP_US = 10000 };
enum { FREE, CONTENDED }; /* the lock's other bits are its holder */

struct sea_unforked sea_unforked;
static const struct sea_process_hooks *hooks;
static uint32_t last_epoch, incarnation;

static void notice_birth(void)
{
    incarnation++;
    if (hooks)
        hooks->after_fork();
    sea_process_announce_change();
}

/* Lets go of the parent's rings at once. A child of a raw clone() does so at its first call instead. */
static void in_child(void)
{
    struct sea_critical_section section;
    atomic_store(&sea_unforked.epoch, 0);
    atomic_store(&sea_unforked.lock, FREE);
    sea_lock(&section);
    sea_unlock(&section);
}

void sea_process_set_up(const struct sea_process_hooks *given)
{
    hooks = given;
    sea_os_wipe_on_fork(&sea_unforked, sizeof(sea_unforked));
    sea_process_announce_change();
    sea_os_on_fork(in_child);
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
            hooks->after_holder_was_killed();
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
    sea_tls.holds_lock = true;
    if (atomic_load(&sea_unforked.epoch) == 0)
        notice_birth();
}

void sea_unlock(const struct sea_critical_section *section)
{
    sea_tls.holds_lock = false;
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
