/* Events of each kind that has a USDT probe. The argument is how many rounds to make, one by default. With a second
 * argument the program first makes other events until standard input has a line, as one at work when a tracer comes. */
#include "client/include/seatrace.h"

#include <poll.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    for (struct pollfd input = { 0, POLLIN }; argc > 2 && poll(&input, 1, 10) == 0;) {
        SEA_SCOPE("waiting");
        sea_mark("waiting");
        sea_counter_set("waiting", sea_of_int(0));
    }
    for (long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1; rounds; rounds--) {
        sea_region_begin("outer");
        {
            SEA_SCOPE("inner");
            sea_mark("moment");
        }
        sea_counter_set("level", sea_of_int(-7));
        sea_region_end("outer");
    }
    return 0;
}
