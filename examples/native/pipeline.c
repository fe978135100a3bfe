/* An image pipeline whose blur runs on several threads, in two implementations. Try:
 *
 *   seactl record -o pipeline.seadb -- ./pipeline && seactl report pipeline.seadb --rollup */
#include <seatrace.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { WIDTH = 512, HEIGHT = 96, FRAMES = 4, WORKERS = 3, RADIUS = 4, WINDOW = 2 * RADIUS + 1, ROWS_SHOWN = 2 };

static uint8_t image[HEIGHT][WIDTH], blurred[HEIGHT][WIDTH];

struct stripe {
    pthread_t thread;
    uint64_t parent;
    int first_row;
    bool slides;
};

static void blur_row(int y)
{
    SEA_FUNCTION();
    for (int x = 0; x + WINDOW <= WIDTH; x++) {
        int sum = 0;
        for (int i = 0; i < WINDOW; i++)
            sum += image[y][x + i];
        blurred[y][x] = (uint8_t)(sum / WINDOW);
    }
}

static void slide_row(int y)
{
    SEA_FUNCTION();
    int sum = 0;
    for (int x = 0; x < WIDTH; x++) {
        sum += image[y][x] - (x >= WINDOW ? image[y][x - WINDOW] : 0);
        if (x >= WINDOW - 1)
            blurred[y][x - WINDOW + 1] = (uint8_t)(sum / WINDOW);
    }
}

static void *work(void *argument)
{
    const struct stripe *stripe = argument;
    sea_worker_begin("stripe", stripe->parent);
    sea_region_implementation(stripe->slides ? "sliding" : "plain");
    sea_region_limit(SEA_NO_LIMIT, ROWS_SHOWN);
    for (int y = stripe->first_row; y < stripe->first_row + HEIGHT / WORKERS; y++)
        (stripe->slides ? slide_row : blur_row)(y);
    sea_region_end("stripe");
    return NULL;
}

static void blur(bool slides)
{
    SEA_FUNCTION();
    struct stripe stripes[WORKERS];
    uint64_t parent = sea_region_share();
    for (int i = 0; i < WORKERS; i++) {
        stripes[i] = (struct stripe){ .parent = parent, .first_row = i * HEIGHT / WORKERS, .slides = slides };
        if (pthread_create(&stripes[i].thread, NULL, work, &stripes[i]) != 0)
            abort();
    }
    for (int i = 0; i < WORKERS; i++)
        pthread_join(stripes[i].thread, NULL);
}

static void decode(int frame)
{
    SEA_FUNCTION();
    sea_region_limit(0, SEA_NO_LIMIT); /* its rows are nobody's business */
    for (int y = 0; y < HEIGHT; y++) {
        SEA_SCOPE("decode row");
        for (int x = 0; x < WIDTH; x++)
            image[y][x] = (uint8_t)(x * y + frame);
    }
}

int main(void)
{
    sea_measure_cpu_time(true);
    for (int frame = 0; frame < FRAMES; frame++) {
        SEA_SCOPE("frame");
        decode(frame);
        blur(frame % 2);
    }
    printf("the middle pixel is %d\n", blurred[HEIGHT / 2][WIDTH / 2]);
    return EXIT_SUCCESS;
}
