/* A Jacobi solver that records itself through two channels, with no daemon and no seactl in sight. One has the whole
 * run and prints a report. The other has only the fine grid, and writes it to a file. Try:
 *
 *   SEATRACE_CHANNEL_FINE='output=fine.pftrace' ./solver */
#include <seatrace.h>

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { COARSE = 16, FINE = 64 };

static double grid[FINE][FINE], next[FINE][FINE];

static void relax(int size)
{
    SEA_FUNCTION();
    for (int y = 1; y < size - 1; y++)
        for (int x = 1; x < size - 1; x++)
            next[y][x] = (grid[y - 1][x] + grid[y + 1][x] + grid[y][x - 1] + grid[y][x + 1]) / 4;
}

static double update(int size)
{
    SEA_FUNCTION();
    double change = 0;
    for (int y = 1; y < size - 1; y++) {
        for (int x = 1; x < size - 1; x++) {
            change += (next[y][x] - grid[y][x]) * (next[y][x] - grid[y][x]);
            grid[y][x] = next[y][x];
        }
    }
    return change;
}

static void solve(const char *level, int size, int sweeps)
{
    sea_attribute *attribute = sea_attribute_create("grid", SEA_TYPE_STRING, SEA_PER_THREAD);
    sea_attribute_begin(attribute, sea_of_string(level));
    sea_region_begin_as(SEA_REGION_LOOP, "sweep");
    sea_region_arg("size", sea_of_int(size));
    double residual = 0;
    for (int sweep = 0; sweep < sweeps; sweep++) {
        sea_iteration_begin("sweep", sweep);
        relax(size);
        residual = update(size);
        sea_region_end("sweep");
    }
    sea_snapshot_push("solved", &(sea_pair){ "residual", sea_of_double(residual) }, 1);
    sea_region_end("sweep");
    sea_attribute_end(attribute);
}

static void check(sea_status status)
{
    if (status == SEA_OK)
        return;
    fprintf(stderr, "solver: %s\n", sea_channel_error());
    exit(EXIT_FAILURE);
}

int main(void)
{
    sea_global("method", sea_of_string("jacobi"));
    sea_channel *whole = sea_channel_create("whole"), *fine = sea_channel_create("fine");
    check(sea_channel_preset(fine, "output", "fine.seadb"));
    check(sea_channel_activate(whole));

    sea_region_begin_as(SEA_REGION_PHASE, "set up");
    for (int x = 0; x < FINE; x++)
        grid[0][x] = 1;
    sea_region_end("set up");

    solve("coarse", COARSE, 3);
    check(sea_channel_activate(fine));
    solve("fine", FINE, 5);
    check(sea_channel_delete(fine));

    check(sea_channel_report(whole, "--by name,arg:grid --sort name", STDOUT_FILENO));
    return EXIT_SUCCESS;
}
