#include "client/seactl/top/top.h"

#include "base/memory.h"
#include "base/units.h"
#include "client/seactl/cli/session_options.h"
#include "client/seactl/os/os.h"
#include "client/seactl/output/json.h"
#include "client/seactl/report/result.h"

#include <uv.h>

enum { POLL_MS = 100, ROWS_IN_A_PIPE = 20, CONTROL_C = 3 };

/* The other screen, with no cursor and no wrapping of lines; and back. */
#define ENTER_SCREEN "\033[?1049h\033[?25l\033[?7l"
#define LEAVE_SCREEN "\033[?7h\033[?25h\033[?1049l"
#define CLEAR_SCREEN "\033[H\033[J"

struct top {
    uv_loop_t loop;
    uv_timer_t timer;
    uv_tty_t keyboard, screen;
    char key;
    bool has_screen;
    int64_t interval_ns;
    uint32_t last_frame; /* 0 for no end */
    struct sea_top_view view;
    struct sea_meter *meter;
    struct sea_top_frame frame;
    int result;
    struct sea_error error;
};

static void show(struct top *top)
{
    if (top->has_screen) {
        uv_tty_get_winsize(&top->screen, &(int){ 0 }, &top->view.rows);
        fputs(CLEAR_SCREEN, stdout);
    }
    sea_top_print(&top->frame, &top->view);
    if (!top->has_screen && top->view.style == SEA_STYLE_TABLE)
        putchar('\n');
    if (fflush(stdout) != 0) /* its reader has gone */
        uv_stop(&top->loop);
}

static void on_timer(uv_timer_t *timer)
{
    struct top *top = timer->loop->data;
    struct sea_top_frame frame;
    top->result = sea_os_interrupted() ? 0 : sea_meter_read(top->meter, top->interval_ns, &frame, &top->error);
    if (top->result > 0) {
        frame.number = top->frame.number + 1;
        sea_top_frame_release(&top->frame);
        top->frame = frame;
        show(top);
    }
    if (top->result < 0 || sea_os_interrupted() || (top->result > 0 && top->frame.number == top->last_frame))
        uv_stop(&top->loop);
}

static void lend_key(uv_handle_t *keyboard, size_t wanted, uv_buf_t *buffer)
{
    (void)wanted;
    *buffer = uv_buf_init(&((struct top *)keyboard->loop->data)->key, 1);
}

static void on_key(uv_stream_t *keyboard, ssize_t count, const uv_buf_t *buffer)
{
    struct top *top = keyboard->loop->data;
    if (count < 0 || (count && (*buffer->base == 'q' || *buffer->base == CONTROL_C))) {
        uv_stop(&top->loop);
    } else if (count && *buffer->base == 's') {
        top->view.order = (top->view.order + 1) % SEA_TOP_ORDER_COUNT;
        if (top->frame.ns)
            show(top);
    }
}

static void take_terminal(struct top *top)
{
    top->has_screen = uv_tty_init(&top->loop, &top->screen, 1, 0) == 0;
    if (!top->has_screen)
        return;
    uv_stream_set_blocking((uv_stream_t *)&top->screen, 1); /* as printf() expects */
    fputs(ENTER_SCREEN CLEAR_SCREEN "Measuring. s changes the order, q quits.\n", stdout);
    fflush(stdout);
    if (uv_guess_handle(0) != UV_TTY || uv_tty_init(&top->loop, &top->keyboard, 0, 1) < 0)
        return;
    uv_tty_set_mode(&top->keyboard, UV_TTY_MODE_RAW);
    uv_read_start((uv_stream_t *)&top->keyboard, lend_key, on_key);
}

static void close_handle(uv_handle_t *handle, void *nothing)
{
    (void)nothing;
    uv_close(handle, NULL);
}

static void watch(struct top *top, bool is_full_screen)
{
    uv_loop_init(&top->loop);
    top->loop.data = top;
    if (is_full_screen)
        take_terminal(top);
    uv_timer_init(&top->loop, &top->timer);
    uv_timer_start(&top->timer, on_timer, POLL_MS, POLL_MS);
    uv_run(&top->loop, UV_RUN_DEFAULT);

    uv_tty_reset_mode();
    if (top->has_screen)
        fputs(LEAVE_SCREEN, stdout);
    fflush(stdout);
    uv_walk(&top->loop, close_handle, NULL);
    uv_run(&top->loop, UV_RUN_DEFAULT);
    uv_loop_close(&top->loop);
    sea_top_frame_release(&top->frame);
}

static int run(const struct sea_command *command, int argc, char **argv)
{
    struct top top = { .interval_ns = SEA_NS_PER_SECOND };
    const char *order = "self", *count = NULL, *limit = NULL;
    bool wants_json = false, wants_csv = false, groups_numbers = false;
    const struct sea_option options[] = {
        { "interval", "TIME", "about how long each table covers (1s)", .duration_ns = &top.interval_ns },
        { "count", "N", "print this many tables, one below the other, and end", 'n', .text = &count },
        { "sort", "KEY", "self, total, calls, mean or p99 (self)", .text = &order },
        { "limit", "N", "the most tasks, and functions, to show (what fits the terminal, or 20)", .text = &limit },
        SEA_GROUP_NUMBERS_OPTION(&groups_numbers),
        SEA_JSON_OPTION(&wants_json),
        { "csv", NULL, "print the tasks as CSV", .flag = &wants_csv },
        { .table = sea_filter_options() },
        { 0 },
    };
    sea_parse_options(command, argc, argv, options, 0, 0);
    if (wants_json && wants_csv)
        sea_usage_error(command, "give one of --json and --csv");
    top.view.style = wants_json ? SEA_STYLE_JSON : wants_csv ? SEA_STYLE_CSV : SEA_STYLE_TABLE;
    bool is_full_screen = top.view.style == SEA_STYLE_TABLE && !count && uv_guess_handle(1) == UV_TTY;
    top.last_frame = sea_parse_count(command, "--count", count);
    top.view.order =
        (enum sea_top_order)sea_choose(command, "sort", order, (const char *const[]){ SEA_TOP_ORDERS, NULL });
    top.view.limit = limit ? sea_parse_count(command, "--limit", limit) : is_full_screen ? SIZE_MAX : ROWS_IN_A_PIPE;

    /* Every process on the machine is sampled only on request, and so is anything for CSV, whose rows are tasks. */
    Sea__Ctl__Start *start = sea_session_request(command);
    if (start->sample_if_possible &&
        (wants_csv || !(start->n_pids || start->n_processes || start->n_units || start->n_cgroups)))
        start->sample_hz = 0;

    sea_os_catch_interrupts();
    if (sea_meter_start(start, groups_numbers, &top.meter, &top.error) < 0)
        return sea_exit_with(&top.error);
    sea_os_outlive_readers(); /* so that `top | head` still ends its session */
    watch(&top, is_full_screen);
    sea_meter_stop(top.meter);
    clearerr(stdout);
    return top.result < 0 ? sea_exit_with(&top.error) : SEA_EXIT_OK;
}

const struct sea_command sea_command_top = {
    "top",
    SEA_SECTION_READ,
    "[OPTIONS]",
    "show the busiest tasks and functions, live",
    "Shows the tasks that ended in each interval, in all processes that have the collector, with\n"
    "their rates and losses. 100% is one thread's time. It needs the daemon, but no session.\n"
    "With --sample, or a filter on processes, it also shows the functions that use the CPU.\n"
    "On a terminal, s changes the order and q quits. With --json, each interval is one line.\n"
    "\n"
    "Examples:\n"
    "  seactl top --process 'worker*'\n"
    "  seactl top --count 1 --interval 5s --json",
    run,
};
