#include "client/seactl/output/progress.h"

#include "base/os.h"
#include "base/units.h"
#include "client/seactl/os/os.h"

#include <stdio.h>
#include <uv.h>

#define INTERVAL_NS (250 * SEA_NS_PER_MS)
#define CLEAR_LINE "\r\033[K"

static const char *shown_activity;
static int64_t next_update;
static bool is_on_screen;

void sea_progress_begin(const char *activity)
{
    shown_activity = uv_guess_handle(fileno(stderr)) == UV_TTY ? activity : NULL;
    next_update = sea_now_ns() + INTERVAL_NS;
}

bool sea_progress(double done)
{
    if (shown_activity && sea_now_ns() >= next_update) {
        fprintf(stderr, CLEAR_LINE "%s: %.0f%%", shown_activity, 100 * done);
        next_update = sea_now_ns() + INTERVAL_NS;
        is_on_screen = true;
    }
    return !sea_os_interrupted();
}

void sea_progress_end(void)
{
    if (is_on_screen)
        fputs(CLEAR_LINE, stderr);
    is_on_screen = false;
    shown_activity = NULL;
}
