/* Claims that rank 0's clock is so many seconds ahead of its own, and gains so many percent. Marks two moments. */
#include <seatrace.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

int main(int, char **argv)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    for (int64_t later = 0; later <= 1000000000; later += 1000000000) {
        const sea_argument arguments[] = {
            { sea_handle_of_name("mpi", "job"), sea_of_int(7) },
            { sea_handle_of_name("mpi", "at_ns"), sea_of_int(now.tv_sec * INT64_C(1000000000) + now.tv_nsec + later) },
            { sea_handle_of_name("mpi", "offset_ns"),
              sea_of_int(atoi(argv[1]) * INT64_C(1000000000) + later * atoi(argv[2]) / 100) },
        };
        sea_instant(sea_handle_of_name("mpi", "clock offset"), arguments, 3);
        usleep(20000);
    }
}
