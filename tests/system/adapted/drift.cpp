/* Claims that rank 0's clock is so many milliseconds ahead of its own, and gains so many percent. Marks two moments.
 * Given a rank too, it passes a token around three, through the FIFOs named 0, 1 and 2. */
#include <fcntl.h>
#include <seatrace.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { RANKS = 3, LAPS = 50 };

static void pass_token(int rank)
{
    int32_t next = (rank + 1) % RANKS;
    const char own_name[] = { (char)('0' + rank), 0 }, next_name[] = { (char)('0' + next), 0 };
    int in = open(own_name, O_RDWR), out = open(next_name, O_RDWR);
    sea_handle receive = sea_handle_of_source("mpi", "MPI_Recv", SEA_REGION_WAIT, NULL, 0);
    sea_global("rank", sea_of_int(rank));
    for (uint64_t id = (uint64_t)rank; id <= RANKS * LAPS; id += RANKS) {
        char token = 0;
        if (id) {
            sea_begin(receive);
            if (read(in, &token, 1) != 1)
                abort();
            sea_receive(id);
            sea_end(receive);
        }
        if (id == RANKS * LAPS)
            break;
        {
            SEA_SCOPE("work");
            usleep(500);
        }
        sea_send(sea_handle_of_name("mpi", "MPI message"), id + 1, 1, &next, 1);
        if (write(out, &token, 1) != 1)
            abort();
    }
}

int main(int argc, char **argv)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    for (int64_t later = 0; later <= 1000000000; later += 1000000000) {
        const sea_argument arguments[] = {
            { sea_handle_of_name("mpi", "job"), sea_of_int(7) },
            { sea_handle_of_name("mpi", "at_ns"), sea_of_int(now.tv_sec * INT64_C(1000000000) + now.tv_nsec + later) },
            { sea_handle_of_name("mpi", "offset_ns"),
              sea_of_int(atoi(argv[1]) * INT64_C(1000000) + later * atoi(argv[2]) / 100) },
        };
        sea_instant(sea_handle_of_name("mpi", "clock offset"), arguments, 3);
        usleep(20000);
    }
    if (argc > 3)
        pass_token(atoi(argv[3]));
}
