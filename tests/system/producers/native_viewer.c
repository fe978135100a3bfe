/* Sessions to look at that take seatrace.h to make. */
#include "scenario.h"

#include <seatrace.h>
#include <sys/wait.h>

static void values(void)
{
    sea_attribute_set(sea_attribute_create("digest", SEA_TYPE_BLOB, 0), sea_of_blob("\0\xff\x10", 3));
    sea_attribute_set(sea_attribute_create("moment", SEA_TYPE_DOUBLE, 0), sea_of_double(1767160000.123456));
    sea_region_begin("carrier");
    sea_region_end("carrier");
}

/* Its argument is the number of ranks. Rank N sends N + 1 messages to the next. The ranks fall as the pids rise. */
static void ring_of_ranks(void)
{
    int ranks = (int)number_argument(0), inboxes[64][2], rank = ranks - 1;
    for (int i = 0; i < ranks; i++)
        CHECK(pipe(inboxes[i]) == 0);
    while (rank && fork() == 0)
        rank--;
    sea_global("rank", sea_of_int(rank));
    int32_t next = (rank + 1) % ranks;
    for (int i = 0; i <= rank; i++) {
        uint64_t id = sea_message_id();
        sea_message_send("token", id, 100, &next, 1);
        CHECK(write(inboxes[next][1], &id, sizeof(id)) == sizeof(id));
    }
    for (int i = 0; i <= (rank + ranks - 1) % ranks; i++) {
        uint64_t id;
        CHECK(read(inboxes[rank][0], &id, sizeof(id)) == sizeof(id));
        sea_message_begin("token", id);
        usleep(1000);
        sea_region_end("token");
    }
    wait(NULL);
}

SCENARIOS(SCENARIO(values), SCENARIO(ring_of_ranks))
