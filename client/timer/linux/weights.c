#include "client/timer/linux/weights.h"

#include "client/timer/linux/machine.h"

/* Ticks only say how the exact time is divided, as a starved virtual machine misses most of them. */
struct sea_timer_weights sea_count_time(struct sea_counted_time *counted, int32_t tid, int64_t sampled_ticks_ns)
{
    double passed[SEA_CPU_CLOCKS];
    for (enum sea_cpu_clock which = 0; which < SEA_CPU_CLOCKS; which++) {
        struct timespec now = { 0 };
        if (SEA_SYSCALL(clock_gettime, sea_thread_clock(tid, which), &now) < 0)
            return (struct sea_timer_weights){ 0 };
        int64_t ns = now.tv_sec * 1000000000 + now.tv_nsec, before = atomic_exchange(&counted->ns[which], ns);
        passed[which] = ns > before ? (double)(ns - before) : 0;
    }
    double exact = passed[SEA_EXACT_TIME], user = passed[SEA_USER_TICKS];
    double all = passed[SEA_ALL_TICKS] > user ? passed[SEA_ALL_TICKS] : user; /* a tick may fall between the reads */
    struct sea_timer_weights weights = { 0 };
    if (all > 0) {
        weights.sample_ns =
            (uint64_t)(exact * (user < (double)sampled_ticks_ns ? user : (double)sampled_ticks_ns) / all);
        weights.kernel_ns = (uint64_t)(exact * (all - user) / all);
    }
    uint64_t rest = (uint64_t)exact - weights.sample_ns - weights.kernel_ns;
    weights.unsampled_ns = (int64_t)rest > 1 ? rest : 0; /* not what rounding has left */
    return weights;
}
