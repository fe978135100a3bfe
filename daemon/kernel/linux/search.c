#include "daemon/kernel/linux/search.h"

#include "base/memory.h"
#include "daemon/kernel/linux/proc.h"

/* A process takes its name and its cgroup soon after it starts, so it is looked at less and less often. */
enum { LONGEST_PAUSE_ROUNDS = 64 };

struct candidate {
    uint32_t seen_in, due_in, pause; /* rounds */
};

static bool is_wanted(struct sea_filter *filter, int32_t pid)
{
    struct sea_peer peer = { .process = { .pid = pid }, .exit_fd = -1 };
    bool wanted = sea_proc_describe(&peer) && sea_filter_wants_process(filter, &peer, 0);
    sea_peer_release(&peer);
    return wanted;
}

int32_t *sea_search_processes(struct sea_search *search, struct sea_filter *filter,
                              bool (*is_followed)(void *context, int32_t pid), void *context)
{
    int32_t *pids = NULL, *found = NULL;
    uint32_t round = ++search->round;
    sea_proc_list_processes(&pids);
    SEA_EACH(pid, pids) {
        struct candidate *candidate = sea_map_find_or_add(&search->candidates, pid, sizeof(*pid), sizeof(*candidate));
        candidate->seen_in = round;
        if (candidate->due_in > round || is_followed(context, *pid))
            continue;
        if (is_wanted(filter, *pid))
            arrput(found, *pid);
        candidate->pause =
            round == 1 ? LONGEST_PAUSE_ROUNDS : SEA_MIN(SEA_MAX(2 * candidate->pause, 1), LONGEST_PAUSE_ROUNDS);
        /* Those of the first round are spread over the rounds to come. */
        candidate->due_in = round + (round == 1 ? 1 + (uint32_t)(pid - pids) % LONGEST_PAUSE_ROUNDS : candidate->pause);
    }
    for (struct candidate *candidate = sea_map_first(&search->candidates), *next; candidate; candidate = next) {
        next = sea_map_next(candidate);
        if (candidate->seen_in != round)
            sea_map_remove(&search->candidates, candidate);
    }
    arrfree(pids);
    return found;
}

void sea_search_release(struct sea_search *search)
{
    sea_map_clear(&search->candidates);
}
