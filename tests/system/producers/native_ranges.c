/* Ranges of seatrace.h that meet a loss. */
#include "scenario.h"

#include <seatrace.h>

/* The lasting one ends under another name, as all of NVTX's do. */
static void reuses_ids(void)
{
    sea_handle range = sea_handle_of_name("tool", "range");
    CHECK(sea_range_begin(range, 1, NULL, 0) == SEA_OK);
    CHECK(sea_range_begin(sea_handle_of_name("tool", "lasting"), 2, NULL, 0) == SEA_OK);
    checkpoint("begun");
    for (int i = 0; i < 10000; i++) {
        SEA_SCOPE("flood");
    }
    sea_range_end(range, 1);
    sea_range_begin(range, 1, NULL, 0);
    checkpoint("reused");
    sea_range_end(range, 1);
    sea_range_end(range, 2);
}

SCENARIOS(SCENARIO(reuses_ids))
