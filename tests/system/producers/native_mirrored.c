/* Regions of each form. The loop's later turns would take the fast path, were they not mirrored. */
#include <seatrace.h>

int main(void)
{
    sea_region_begin_as(SEA_REGION_PHASE, "phase");
    for (int i = 0; i < 3; i++) {
        SEA_SCOPE("scope");
    }
    sea_region_begin("never ended");
    return sea_region_end("phase") == SEA_ERROR_UNBALANCED ? 0 : 1;
}
