/* seatraced: its command line, its settings, and when it starts and stops. */
#include "base/memory.h"
#include "daemon/daemon.h"
#include "daemon/os/log.h"
#include "daemon/os/os.h"
#include "daemon/os/service.h"
#include "daemon/server/boot.h"
#include "proto/environment.h"

#include <getopt.h>
#include <sqlite3.h>

enum { EXIT_USAGE = 2 };

static const char usage[] = "Usage: seatraced [--socket PATH] [--state-dir DIR] [--config FILE]\n"
                            "\n"
                            "Records the processes that connect to it into the sessions that seactl starts.\n";
static const char common_options[] =
    "      --check          only read the settings, and name a wrong line or a session that cannot start\n"
    "      --private        log only failures, obey no other user and read no default settings\n"
    "      --version        show the version\n"
    "  -h, --help           show this text\n";

static struct sea_daemon self;
static struct sea_config config;
static uint64_t max_descriptors;
static const char *socket_path, *state_dir, *config_path;
static struct sea_boot *boot;
static bool is_private, only_checks, owns_socket, is_stopping;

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
            if (code == 'h')
                printf("%s%s%s", usage, sea_service_help, common_options);
            else
                puts("seatraced " SEA_VERSION);
            exit(EXIT_SUCCESS);
        }
        if (code == '?' || code == ':') {
            sea_log("%s %s; see 'seatraced --help'", argv[optind - 1],
                    code == ':' ? "needs a value" : "is not an option");
            exit(EXIT_USAGE);
        }
        if (code == 'p' || code == 'k')
            *(code == 'p' ? &is_private : &only_checks) = true;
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
    if (is_private && !config_path)
        return 0;
    char *default_path = sea_os_default_config_path();
    unsigned flags = (config_path ? 0 : SEA_CONFIG_MAY_BE_ABSENT) | (only_checks ? SEA_CONFIG_CHECK_MACHINE : 0);
    int rc = sea_config_load(&config, config_path ? config_path : default_path, flags, error);
    free(default_path);
    return rc;
}

static void apply_settings(void)
{
    sea_daemon_configure(&self, &config, max_descriptors);
    sea_boot_apply(boot, config.boot_sessions);
}

static void reload(void)
{
    struct sea_error error;
    if (load_settings(&error) < 0) {
        sea_log("%s; the earlier settings stay", error.text);
        return;
    }
    apply_settings();
    sea_log_info("the settings are reloaded");
}

static void stop(void)
{
    is_stopping = true;
    sea_service_tell_stopping();
    if (owns_socket)
        sea_os_forget_socket(socket_path);
    sea_boot_close(boot);
    sea_daemon_stop(&self);
}

/* Processes in the socket's backlog are answered only once the boot sessions record, so that none is missed. */
static void begin(int listener)
{
    apply_settings();
    sea_boot_wait(boot);
    if (is_stopping) {
        sea_os_close(listener);
        return;
    }
    sea_server_listen(self.server, listener);
    sea_log_info("listening on %s; sessions are in %s", owns_socket ? socket_path : "the service manager's socket",
                 sea_catalog_folder(self.sessions.catalog));
    sea_service_tell_ready();
}

static int serve(struct sea_error *error)
{
    if (!socket_path && !(socket_path = sea_service_default_socket()))
        return sea_fail(error, "SEATRACE_SOCKET is longer than a socket's %d bytes; use a shorter path",
                        SEA_ENDPOINT_BYTES - 1);
    max_descriptors = sea_os_prepare();
    char *default_dir = sea_os_default_state_dir();
    int rc = sea_daemon_open(&self, state_dir ? state_dir : default_dir, is_private, error);
    free(default_dir);
    if (rc < 0)
        return -1;

    boot = sea_boot_open(&self.sessions);
    sea_service_watch(&self.loop, is_private, (struct sea_service_requests){ stop, reload });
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

static int run(int argc, char **argv)
{
    parse_arguments(argc, argv);
    struct sea_error error;
    config = sea_config_defaults();
    bool failed = load_settings(&error) < 0 || (!only_checks && serve(&error) < 0);
    if (failed)
        sea_log("%s", error.text);
    sea_config_release(&config);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    sea_log_as("seatraced");
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0); /* its statistics take a lock for each allocation */
    return sea_service_main(argc, argv, run);
}
