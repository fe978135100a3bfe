#include "base/memory.h"
#include "daemon/boot.h"
#include "daemon/catalog.h"
#include "daemon/daemon.h"
#include "daemon/os.h"
#include "daemon/server.h"
#include "proto/environment.h"

#include <getopt.h>

enum { EXIT_USAGE = 2 };

static const char help[] =
    "Usage: seatraced [--socket PATH] [--state-dir DIR] [--config FILE]\n"
    "\n"
    "Records the processes that connect to it into the sessions that seactl starts.\n"
    "It runs in the foreground; SIGTERM completes the sessions and SIGHUP reloads FILE.\n"
    "\n"
    "Example:\n"
    "  export SEATRACE_SOCKET=/tmp/$USER.socket\n"
    "  seatraced --state-dir ./sessions &\n"
    "\n"
    "Options:\n"
    "      --socket PATH    SEATRACE_SOCKET, else $XDG_RUNTIME_DIR/seatrace/socket, else /run/seatrace/socket\n"
    "      --state-dir DIR  /var/lib/seatrace for root, else ~/.local/state/seatrace\n"
    "      --config FILE    /etc/seatrace/seatraced.conf for root, else ~/.config/seatrace/seatraced.conf\n"
    "      --check          only read the settings, and name the first wrong line\n"
    "      --private        log only failures, obey no other user and read no default settings\n"
    "      --version        show the version\n"
    "  -h, --help           show this text\n";

static struct sea_daemon self;
static const char *socket_path, *state_dir, *config_path;
static const int handled[] = { SIGTERM, SIGINT, SIGHUP };
static uv_signal_t signals[SEA_COUNT(handled)];
static uv_timer_t watchdog;
static struct sea_boot *boot;
static bool only_checks, owns_socket, is_stopping;

static void parse_arguments(int argc, char **argv)
{
    static const struct option options[] = {
        { "socket", required_argument, NULL, 's' }, { "state-dir", required_argument, NULL, 'd' },
        { "config", required_argument, NULL, 'c' }, { "check", no_argument, NULL, 'k' },
        { "private", no_argument, NULL, 'p' },      { "help", no_argument, NULL, 'h' },
        { "version", no_argument, NULL, 'v' },      { 0 },
    };
    for (int code; (code = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        if (code == 'h' || code == 'v') {
            fputs(code == 'h' ? help : "seatraced " SEA_VERSION "\n", stdout);
            exit(EXIT_SUCCESS);
        }
        if (code == '?' || code == ':') {
            sea_log("%s %s; see 'seatraced --help'", argv[optind - 1],
                    code == ':' ? "needs a value" : "is not an option");
            exit(EXIT_USAGE);
        }
        if (code == 'p' || code == 'k')
            *(code == 'p' ? &self.is_private : &only_checks) = true;
        else
            *(code == 's' ? &socket_path : code == 'd' ? &state_dir : &config_path) = optarg;
    }
    if (optind < argc) {
        sea_log("'%s' is not an option; see 'seatraced --help'", argv[optind]);
        exit(EXIT_USAGE);
    }
}

static int load_settings(struct sea_error *error)
{
    if (self.is_private && !config_path)
        return 0;
    char *default_path = sea_os_default_config_path();
    int rc = sea_config_load(&self.config, config_path ? config_path : default_path, !config_path, error);
    free(default_path);
    return rc;
}

static void reload(void)
{
    struct sea_error error;
    if (load_settings(&error) < 0) {
        sea_log("%s; the earlier settings stay", error.text);
        return;
    }
    sea_boot_apply(boot);
    sea_daemon_log(&self, "the settings are reloaded");
}

static void stop(void)
{
    is_stopping = true;
    sea_os_notify("STOPPING=1");
    if (owns_socket)
        remove(socket_path);
    sea_boot_close(boot);
    sea_daemon_stop(&self);
}

static void on_signal(uv_signal_t *handle, int number)
{
    (void)handle;
    if (is_stopping)
        return;
    if (number == SIGHUP)
        reload();
    else
        stop();
}

static void on_watchdog(uv_timer_t *timer)
{
    (void)timer;
    sea_os_notify("WATCHDOG=1");
}

/* None of these keeps the loop running, and a second signal cannot cut the last writes short. */
static void watch_service(void)
{
    for (size_t i = 0; i < SEA_COUNT(handled); i++) {
        uv_signal_init(&self.loop, &signals[i]);
        uv_signal_start(&signals[i], on_signal, handled[i]);
        uv_unref((uv_handle_t *)&signals[i]);
    }
    uv_timer_init(&self.loop, &watchdog);
    uv_unref((uv_handle_t *)&watchdog);
    if (sea_os_watchdog_ms())
        uv_timer_start(&watchdog, on_watchdog, 0, sea_os_watchdog_ms());
}

/* Those who wait in the socket's backlog are answered only once the boot sessions record, so these miss nothing. */
static void begin(int listener)
{
    sea_boot_apply(boot);
    sea_boot_wait(boot);
    if (is_stopping) {
        sea_os_close(listener);
        return;
    }
    sea_server_listen(self.server, listener);
    sea_daemon_log(&self, "listening on %s; sessions are in %s",
                   owns_socket ? socket_path : "the service manager's socket", sea_catalog_folder(self.catalog));
    sea_os_notify("READY=1");
}

static int serve(struct sea_error *error)
{
    static struct sea_endpoint endpoints[SEA_MAX_ENDPOINTS];
    if (!socket_path && !sea_find_endpoints(endpoints))
        return sea_fail(error, "SEATRACE_SOCKET is longer than a socket's %d bytes; use a shorter path",
                        SEA_ENDPOINT_BYTES - 1);
    if (!socket_path)
        socket_path = endpoints[0].path;
    self.max_descriptors = sea_os_prepare();
    char *default_dir = sea_os_default_state_dir();
    int rc = sea_daemon_open(&self, state_dir ? state_dir : default_dir, error);
    free(default_dir);
    if (rc < 0)
        return -1;

    boot = sea_boot_open(&self);
    watch_service();
    int listener = sea_os_listen(socket_path, &owns_socket, error);
    if (listener >= 0) {
        begin(listener);
    } else {
        owns_socket = false; /* it may be another daemon's */
        stop();
    }
    sea_daemon_finish(&self);
    return listener < 0 ? -1 : 0;
}

int main(int argc, char **argv)
{
    sea_log_as("seatraced");
    parse_arguments(argc, argv);
    struct sea_error error;
    self.config = sea_config_defaults();
    bool failed = load_settings(&error) < 0 || (!only_checks && serve(&error) < 0);
    if (failed)
        sea_log("%s", error.text);
    sea_config_release(&self.config);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
