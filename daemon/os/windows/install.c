/* Making the service known to the service manager, and removing it. */
#include "daemon/os/windows/host.h"

#include "base/memory.h"
#include "base/os.h"
#include "base/windows/installation.h"
#include "daemon/os/windows/identity.h"

#include <lm.h>

enum { RESTART_MS = 1000, FORGET_FAILURES_S = 3600, STOP_PATIENCE_MS = 120000, NAP_MS = 50 };

static int fail(const char *verb, struct sea_error *error)
{
    DWORD cause = GetLastError();
    if (cause == ERROR_SERVICE_EXISTS)
        return sea_fail(error, "the service is installed already; remove it first with 'seatraced --uninstall'");
    if (cause == ERROR_SERVICE_DOES_NOT_EXIST)
        return sea_fail(error, "the service is not installed; 'seatraced --install' does that");
    return sea_fail(error, "cannot %s the service: %s%s", verb, sea_cause_text(cause),
                    cause == ERROR_ACCESS_DENIED ? "; run this as an administrator" : "");
}

/* Backslashes count double before a quotation mark. */
static void append_quoted(char **line, const char *word)
{
    arrput(*line, '"');
    for (size_t backslashes = 0;; word++) {
        for (size_t i = 0; (!*word || *word == '"') && i < backslashes + (*word == '"'); i++)
            arrput(*line, '\\');
        if (!*word)
            break;
        backslashes = *word == '\\' ? backslashes + 1 : 0;
        arrput(*line, *word);
    }
    arrput(*line, '"');
    arrput(*line, ' ');
}

/* getopt_long() takes any start of an option's name that is no other's. */
static bool takes_path(const char *option, size_t length)
{
    return length > strlen("--") &&
           (strncmp(option, "--state-dir", length) == 0 || strncmp(option, "--config", length) == 0);
}

/* A service starts in Windows' own folder, so a path is made absolute. Returns the next option. */
static char **append_option(char **line, char **option)
{
    size_t length = strcspn(*option, "=");
    const char *path = (*option)[length] ? *option + length + 1 : option[1];
    char *absolute = path && takes_path(*option, length) ? _fullpath(NULL, path, 0) : NULL;
    char *word = absolute ? sea_asprintf("%.*s=%s", (int)length, *option, absolute) : sea_strdup(*option);
    append_quoted(line, word);
    char **next = option + (absolute && path == option[1] ? 2 : 1);
    free(word);
    free(absolute);
    return next;
}

/* An stb_ds array. */
static char *command_line(char **options)
{
    char *line = NULL, *program = sea_installed_path("seatraced.exe");
    append_quoted(&line, program);
    append_quoted(&line, SEA_SERVICE_OPTION);
    while (*options)
        options = append_option(&line, options);
    arrlast(line) = '\0';
    free(program);
    return line;
}

/* The service works without any of these. */
static void furnish(SC_HANDLE service)
{
    SERVICE_DESCRIPTIONA description = { "Records the events of traced programs into sessions." };
    SC_ACTION restart = { SC_ACTION_RESTART, RESTART_MS };
    SERVICE_FAILURE_ACTIONSA on_failure = { FORGET_FAILURES_S, .cActions = 1, .lpsaActions = &restart };
    SERVICE_PRESHUTDOWN_INFO at_shutdown = { STOP_PATIENCE_MS };
    ChangeServiceConfig2A(service, SERVICE_CONFIG_DESCRIPTION, &description);
    ChangeServiceConfig2A(service, SERVICE_CONFIG_FAILURE_ACTIONS, &on_failure);
    ChangeServiceConfig2A(service, SERVICE_CONFIG_PRESHUTDOWN_INFO, &at_shutdown);
    LOCALGROUP_INFO_1 group = { L"" SEA_GROUP_NAME, L"May record all processes with Seatrace, and read all sessions" };
    NetLocalGroupAdd(NULL, 1, (BYTE *)&group, NULL);
}

int sea_service_install(char **options, struct sea_error *error)
{
    SC_HANDLE manager = OpenSCManagerA(NULL, NULL, SC_MANAGER_CREATE_SERVICE);
    if (!manager)
        return fail("install", error);
    char *line = command_line(options);
    SC_HANDLE service = CreateServiceA(manager, SEA_SERVICE_NAME, "Seatrace", SERVICE_CHANGE_CONFIG | SERVICE_START,
                                       SERVICE_WIN32_OWN_PROCESS, SERVICE_AUTO_START, SERVICE_ERROR_NORMAL, line, NULL,
                                       NULL, NULL, NULL, NULL);
    int rc = service ? 0 : fail("install", error);
    if (service) {
        furnish(service);
        sea_warn_if_replaceable();
        CloseServiceHandle(service);
    }
    arrfree(line);
    CloseServiceHandle(manager);
    return rc;
}

static void stop(SC_HANDLE service)
{
    SERVICE_STATUS status;
    for (int waited_ms = 0; waited_ms < STOP_PATIENCE_MS; waited_ms += NAP_MS) {
        if (!QueryServiceStatus(service, &status) || status.dwCurrentState == SERVICE_STOPPED)
            return;
        if (status.dwCurrentState == SERVICE_RUNNING) /* one that is still starting would refuse */
            ControlService(service, SERVICE_CONTROL_STOP, &status);
        Sleep(NAP_MS);
    }
}

int sea_service_uninstall(struct sea_error *error)
{
    SC_HANDLE manager = OpenSCManagerA(NULL, NULL, SC_MANAGER_CONNECT);
    if (!manager)
        return fail("remove", error);
    SC_HANDLE service = OpenServiceA(manager, SEA_SERVICE_NAME, SERVICE_STOP | SERVICE_QUERY_STATUS | DELETE);
    if (service)
        stop(service);
    int rc = service && DeleteService(service) ? 0 : fail("remove", error);
    if (service)
        CloseServiceHandle(service);
    CloseServiceHandle(manager);
    return rc;
}
