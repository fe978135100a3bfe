/* Signals and systemd. */
#include "daemon/os/service.h"

#include "base/memory.h"
#include "daemon/os/linux/systemd.h"
#include "proto/environment.h"

enum { BARKS_PER_TIMEOUT = 3 };

const char sea_service_help[] =
    "It runs in the foreground; SIGTERM completes the sessions and SIGHUP reloads FILE.\n"
    "\n"
    "Example:\n"
    "  export SEATRACE_SOCKET=/tmp/$USER.socket\n"
    "  seatraced --state-dir ./sessions &\n"
    "\n"
    "Options:\n"
    "      --socket PATH    SEATRACE_SOCKET, else $XDG_RUNTIME_DIR/seatrace/socket, else /run/seatrace/socket\n"
    "      --state-dir DIR  /var/lib/seatrace for root, else ~/.local/state/seatrace\n"
    "      --config FILE    /etc/seatrace/seatraced.conf for root, else ~/.config/seatrace/seatraced.conf\n";

static const int handled[] = { SIGTERM, SIGINT, SIGHUP };
static uv_signal_t signals[SEA_COUNT(handled)];
static uv_timer_t watchdog;
static struct sea_service_requests obey;
static bool is_stopping;

int sea_service_main(int argc, char **argv, int (*run)(int argc, char **argv))
{
    return run(argc, argv);
}

const char *sea_service_default_socket(void)
{
    static struct sea_endpoint endpoints[SEA_MAX_ENDPOINTS];
    return sea_find_endpoints(endpoints) ? endpoints[0].path : NULL;
}

/* A second signal cannot cut the last writes short. */
static void on_signal(uv_signal_t *handle, int number)
{
    (void)handle;
    if (!is_stopping)
        (number == SIGHUP ? obey.reload : obey.stop)();
}

static void on_watchdog(uv_timer_t *timer)
{
    (void)timer;
    sd_notify(false, "WATCHDOG=1");
}

void sea_service_watch(uv_loop_t *loop, bool is_private, struct sea_service_requests requests)
{
    (void)is_private; /* its parent's death is a signal too */
    obey = requests;
    for (size_t i = 0; i < SEA_COUNT(handled); i++) {
        uv_signal_init(loop, &signals[i]);
        uv_signal_start(&signals[i], on_signal, handled[i]);
        uv_unref((uv_handle_t *)&signals[i]);
    }
    uv_timer_init(loop, &watchdog);
    uv_unref((uv_handle_t *)&watchdog);
    uint64_t timeout_us;
    if (sd_watchdog_enabled(false, &timeout_us) > 0)
        uv_timer_start(&watchdog, on_watchdog, 0, timeout_us / 1000 / BARKS_PER_TIMEOUT);
}

void sea_service_tell_ready(void)
{
    sd_notify(false, "READY=1");
}

void sea_service_tell_stopping(void)
{
    is_stopping = true;
    sd_notify(false, "STOPPING=1");
}
