/* Wires the core's parts together when the library is loaded, and tells the daemon when the process exits. */
#include "client/collector/core/thread.h"

static void after_fork(void)
{
    sea_link_after_fork(sea_thread_is_in_call());
    sea_thread_after_fork();
}

static void after_holder_was_killed(void)
{
    sea_dictionary_recount();
    sea_link_publish_missing();
}

/* The loader runs constructors one at a time, before any entry point can be called. In a static program, the
 * priority puts this one before the program's own, and the destructor after them. */
__attribute__((constructor(102))) static void set_up(void)
{
    static const struct sea_process_hooks hooks = { after_fork, after_holder_was_killed };
    struct sea_critical_section section;
    sea_os_enter_critical(&section);
    if (sea_dictionary_set_up(sea_link_publish)) {
        sea_process_set_up(&hooks);
        sea_link_set_up();
        sea_thread_set_up();
    }
    sea_os_leave_critical(&section);
}

__attribute__((destructor(102))) static void note_exit(void)
{
    struct sea_link *link = sea_link_current();
    if (!link || !sea_process_epoch())
        return;
    struct sea_control *control = link->region.control;
    control->has_exited = true;
    if (control->groups && !sea_tls.holds_lock) {
        struct sea_critical_section section;
        sea_lock(&section);
        sea_note_thread_names();
        sea_unlock(&section);
    }
    if (SEA_EXIT_TIMEOUT_US > 0 && !(control->gate.owner & SEA_OWNER_GONE) &&
        !sea_os_channel_is_hung_up(&link->channel))
        sea_os_wait(&control->gate.generation, 0, SEA_EXIT_TIMEOUT_US);
}
