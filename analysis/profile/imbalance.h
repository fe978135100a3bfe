/* imbalance.h: how evenly the time in each name is spread over the threads or processes that ran it. */
#pragma once

#include "analysis/profile/profile.h"

struct sea_imbalance {
    const struct sea_node *most, *least; /* the members with the largest and the smallest total */
    uint32_t members;
    double mean;
};

/* From a flat profile by name and by thread or process. An stb_ds array of the names that have several members, with
 * first the one whose busiest member is furthest above the mean. */
struct sea_imbalance *sea_find_imbalance(const struct sea_profile *profile);
