/* queue.h: a binary heap in an stb_ds array, with the earliest entry first. */
#pragma once

#include "base/memory.h"

#include <stdbool.h>
#include <stdint.h>

struct sea_queued {
    int64_t ts;
    uint64_t order; /* among equal times */
    void *item;
};

SEA_HOT bool sea_is_earlier(const struct sea_queued *a, const struct sea_queued *b)
{
    return a->ts != b->ts ? a->ts < b->ts : a->order < b->order;
}

SEA_HOT void sea_queue_replace_first(struct sea_queued *queue, struct sea_queued entry)
{
    size_t at = 0, count = arrlenu(queue);
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && sea_is_earlier(&queue[child + 1], &queue[child]);
        if (!sea_is_earlier(&queue[child], &entry))
            break;
        queue[at] = queue[child];
    }
    queue[at] = entry;
}

static inline void sea_queue_remove_first(struct sea_queued *queue)
{
    struct sea_queued last = arrpop(queue);
    if (arrlen(queue))
        sea_queue_replace_first(queue, last);
}

static inline void sea_queue_add(struct sea_queued **queue, struct sea_queued entry)
{
    size_t at = arrlenu(*queue);
    arrput(*queue, entry);
    for (; at && sea_is_earlier(&entry, &(*queue)[(at - 1) / 2]); at = (at - 1) / 2)
        (*queue)[at] = (*queue)[(at - 1) / 2];
    (*queue)[at] = entry;
}
