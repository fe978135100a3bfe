#include "client/collector/core/pool.h"

#include "client/collector/core/process.h"

enum { WAKING_SHARE_OF_POOL = 32 };

static size_t offset_of(const struct sea_link *link, uint32_t block)
{
    return link->region.layout.blocks + (size_t)block * SEA_BLOCK_BYTES;
}

uint64_t *sea_pool_block(const struct sea_link *link, uint32_t block)
{
    return sea_os_region_at(&link->region, offset_of(link, block));
}

static uint32_t take_returned(const struct sea_own_region *region)
{
    struct sea_control *control = region->control;
    _Atomic uint32_t *queue = sea_os_region_at(region, region->layout.free_queue);
    /* The acquire load keeps us off a block that the daemon is still copying. Pairs with sea_block_pool_return(). */
    uint32_t position = atomic_load(&control->blocks_reused);
    while (position != atomic_load_explicit(&control->blocks_returned, memory_order_acquire)) {
        uint32_t block = atomic_load_explicit(&queue[position % SEA_MAX_BLOCKS], memory_order_relaxed);
        if (atomic_compare_exchange_weak(&control->blocks_reused, &position, position + 1))
            return block;
    }
    return SEA_NO_BLOCK;
}

static uint32_t take_cold(struct sea_control *control)
{
    for (uint32_t word = 0; control->cold_count && word < SEA_MAX_BLOCKS / 32; word++) {
        for (uint32_t bits = control->cold_blocks[word]; bits;) {
            if (atomic_compare_exchange_weak(&control->cold_blocks[word], &bits, bits & (bits - 1))) {
                control->cold_count--;
                return word * 32 + (uint32_t)__builtin_ctz(bits);
            }
        }
    }
    return SEA_NO_BLOCK;
}

static bool commit(struct sea_link *link, uint32_t block)
{
    if (sea_os_commit(&link->region, offset_of(link, block), SEA_BLOCK_BYTES))
        return true;
    if (link->cramped_at_ms && sea_os_coarse_ms() - link->cramped_at_ms < SEA_RETRY_MS)
        return false;
    struct sea_critical_section section;
    sea_lock(&section);
    bool has_grown = sea_os_region_extend(&link->region, offset_of(link, block));
    link->cramped_at_ms = has_grown ? 0 : sea_os_coarse_ms();
    sea_unlock(&section);
    return has_grown;
}

uint32_t sea_pool_take(struct sea_link *link)
{
    struct sea_control *control = link->region.control;
    uint32_t block = take_returned(&link->region);
    if (block == SEA_NO_BLOCK)
        block = take_cold(control);
    uint32_t opened = atomic_load(&control->blocks_opened);
    if (block < opened)
        return block;
    while (opened < link->region.layout.block_count && commit(link, opened))
        if (atomic_compare_exchange_weak(&control->blocks_opened, &opened, opened + 1))
            return opened;
    return SEA_NO_BLOCK;
}

bool sea_pool_has_backlog(const struct sea_link *link)
{
    const struct sea_control *control = link->region.control;
    uint32_t unused = control->blocks_returned + control->cold_count;
    uint32_t held = control->blocks_opened + control->blocks_reused - unused;
    return held > control->slots_used + link->region.layout.block_count / WAKING_SHARE_OF_POOL;
}
