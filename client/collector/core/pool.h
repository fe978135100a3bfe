/* pool.h: the blocks that the rings of a process share. No function here needs the process lock. */
#pragma once

#include "client/collector/core/link.h"

enum { SEA_NO_BLOCK = SEA_MAX_BLOCKS };

uint32_t sea_pool_take(struct sea_link *link);
uint64_t *sea_pool_block(const struct sea_link *link, uint32_t block);
/* Many threads can empty the pool while no one of them has much pending. */
bool sea_pool_has_backlog(const struct sea_link *link);
