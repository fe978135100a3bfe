/* seatrace-unwind: unwinds one session's samples as they are taken, as protocol.h says. It is a process apart from
 * seatrace-symbolize, so that the rings are read while that one loads debug information. */
#include "base/memory.h"
#include "base/os.h"
#include "base/units.h"
#include "daemon/helpers/linux/confine.h"
#include "daemon/helpers/linux/message.h"
#include "daemon/sampling/unwinder/linux/output.h"
#include "daemon/sampling/unwinder/linux/perf.h"
#include "daemon/sampling/unwinder/linux/python_functions.h"
#include "daemon/sampling/unwinder/linux/timers.h"
#include "daemon/sampling/unwinder/python/linux/python.h"

#include <poll.h>
#include <unistd.h>

/* A file must be opened while it is still there, and a process described while it lives. */
enum { READ_RINGS_EVERY_MS = 50, READ_TIMERS_EVERY_MS = 25, SWEEP_EVERY_MS = 2000, SWEEPS_PER_FILE_SWEEP = 15 };

static _Noreturn void serve(const struct sea_unwinder_setup *setup)
{
    struct pollfd *watched = NULL;
    arrput(watched, ((struct pollfd){ STDIN_FILENO, POLLIN }));
    for (int i = 0; i < (int)SEA_MAX(setup->ring_count, 1); i++)
        arrput(watched, ((struct pollfd){ SEA_FIRST_INPUT_FD + i, POLLIN }));
    int64_t swept_at = sea_now_ns();
    for (unsigned sweep_count = 0;;) {
        int wait_ms = sea_has_syncs() ? 0 : setup->ring_count ? READ_RINGS_EVERY_MS : READ_TIMERS_EVERY_MS;
        wait_ms = sea_python_patience_ms(setup->period_ns, wait_ms);
        if (poll(watched, arrlenu(watched), wait_ms) > 0 && watched->revents)
            sea_receive_command();
        bool is_end, sweeps = sea_now_ns() - swept_at > SWEEP_EVERY_MS * SEA_NS_PER_MS;
        unsigned syncs = sea_take_syncs(&is_end);
        sea_begin_batch();
        sea_python_functions_trim(setup->ring_count ? sea_perf_keep_python_functions : NULL);
        if (setup->ring_count)
            sea_perf_read(sweeps, is_end);
        else
            sea_timers_read(setup, sweeps);
        if (sweeps)
            swept_at = sea_now_ns();
        if (sweeps && ++sweep_count % SWEEPS_PER_FILE_SWEEP == 0)
            sea_processes_sweep(&sea_sampled_processes);
        for (; syncs; syncs--)
            sea_emit(SEA_SAMPLING_SYNCED, (struct sea_sampling_event){ 0 }, NULL, 0);
        sea_end_batch();
    }
}

int main(void)
{
    struct sea_helper_message message;
    struct sea_unwinder_setup setup;
    sea_helper_receive(&message, &setup, sizeof(setup), &(int){ 0 });
    if ((setup.ring_count && !sea_perf_open(&setup)) || !sea_confine_self())
        return EXIT_FAILURE;
    serve(&setup);
}
