/* imbalance.h: how evenly the time in each name is spread over the threads or processes that ran it. */
#pragma once

#include "analysis/profile/profile.h"

/* A member's time in a name leaves out the waits within it. */
struct sea_imbalance {
    const struct sea_key *overloaded; /* the member with the most work, or with the least of a wait */
    uint32_t members;
    bool is_wait;
    int64_t least, most;
    double mean;
    double waited; /* by the others in all: how far they are from the overloaded member */
};

struct sea_imbalances {
    struct sea_profile *profile;
    struct sea_imbalance *rows; /* an stb_ds array of the names that have several members, the longest waited first */
};

/* The request is flat, by name and by thread or process. */
int sea_find_imbalance(struct sea_reader *reader, const struct sea_profile_request *request, struct sea_imbalances *out,
                       struct sea_error *error);
void sea_imbalances_release(struct sea_imbalances *imbalances);
