/* One event of each kind that has a USDT probe. */
#include "client/include/seatrace.h"

int main(void)
{
    sea_region_begin("outer");
    {
        SEA_SCOPE("inner");
        sea_mark("moment");
    }
    sea_counter_set("level", sea_of_int(-7));
    sea_region_end("outer");
    return 0;
}
