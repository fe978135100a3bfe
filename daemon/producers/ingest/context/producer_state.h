/* producer_state.h: what the ingests of one process share. */
#pragma once

#include "daemon/os/peer.h"
#include "daemon/producers/ring/clock.h"
#include "daemon/producers/ring/definitions.h"

struct sea_producer_state {
    struct sea_peer peer;
    struct sea_region region;
    struct sea_definitions definitions;
    struct sea_clock *clock;
    bool is_connected;
    size_t spare_bytes; /* of its user's quota of memory */
    /* The file that the process sent for a module definition, or -1. */
    int (*module_fd)(struct sea_producer_state *producer, uint32_t module);
};

static inline uint32_t sea_slots_in_use(const struct sea_region *region)
{
    uint32_t used_untrusted = region->control->slots_used;
    return used_untrusted < region->layout.slot_count ? used_untrusted : region->layout.slot_count;
}
