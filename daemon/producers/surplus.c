#include "daemon/producers/surplus.h"

#include "base/memory.h"
#include "base/units.h"
#include "daemon/os/os.h"

enum { WARM_BLOCKS = 16, PERIOD_SECONDS = 2 };

/* Of the free queue from that position on, beyond what a steady stream of events needs. */
static uint32_t surplus_from(const struct sea_producer *producer, uint32_t position_untrusted)
{
    uint32_t length = producer->pool.returned - position_untrusted;
    return length > WARM_BLOCKS && length <= SEA_MAX_BLOCKS ? length - WARM_BLOCKS : 0;
}

static void release(struct sea_producer *producer, uint32_t most)
{
    const struct sea_region *region = &producer->state.region;
    struct sea_control *control = region->control;
    uint32_t position = control->blocks_reused, count = SEA_MIN(most, surplus_from(producer, position));
    if (!count || !(control->features & SEA_TAKES_COLD_BLOCKS) ||
        !atomic_compare_exchange_strong(&control->blocks_reused, &position, position + count))
        return;
    bool is_taken[SEA_MAX_BLOCKS + 1] = { 0 };
    for (uint32_t i = 0; i < count; i++)
        is_taken[*sea_region_free_entry(region, position + i) % region->layout.block_count] = true;
    for (uint32_t first = 0, end; first < SEA_MAX_BLOCKS; first = end + 1) {
        for (end = first; is_taken[end];)
            end++;
        if (end == first)
            continue;
        sea_os_free_pages(sea_region_block(region, first), (size_t)(end - first) * SEA_BLOCK_BYTES);
        control->cold_count += end - first;
        for (uint32_t block = first; block < end; block++)
            control->cold_blocks[block / 32] |= 1U << block % 32;
    }
}

void sea_surplus_watch(struct sea_producer *producer, int64_t ts)
{
    producer->least_surplus =
        SEA_MIN(producer->least_surplus, surplus_from(producer, producer->state.region.control->blocks_reused));
    if (ts - producer->surplus_since < PERIOD_SECONDS * SEA_NS_PER_SECOND)
        return;
    release(producer, producer->least_surplus);
    producer->least_surplus = SEA_MAX_BLOCKS;
    producer->surplus_since = ts;
}

void sea_surplus_release(struct sea_producer *producer)
{
    release(producer, SEA_MAX_BLOCKS);
}
