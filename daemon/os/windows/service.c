/* The console and the service manager. Their requests come on other threads, and are passed to the loop. */
#include "daemon/os/service.h"

#include "base/memory.h"
#include "daemon/os/windows/host.h"
#include "daemon/os/windows/identity.h"

#include <stdatomic.h>

enum { PATIENCE_MS = 120000, MAX_LOG_BYTES = 8 << 20 };

const char sea_service_help[] =
    "It runs in the console, where Ctrl+C completes the sessions, or as a service.\n"
    "\n"
    "Example, as an administrator:\n"
    "  seatraced --install\n"
    "  net start seatraced\n"
    "\n"
    "Options:\n"
    "      --socket PATH    a pipe's name: SEATRACE_SOCKET, else the user's own pipe, or the service's\n"
    "      --state-dir DIR  %LOCALAPPDATA%\\Seatrace\\sessions; the service's is in %ProgramData%\n"
    "      --config FILE    seatraced.conf, beside that folder\n"
    "      --install        add the service, which gets the other options\n"
    "      --uninstall      stop and remove the service; its sessions stay\n";

static struct {
    int (*run)(int argc, char **argv);
    int argc, exit_status;
    char **argv;
} program;

static SERVICE_STATUS_HANDLE manager; /* NULL in a console */
static struct sea_service_requests obey;
static uv_async_t wake;
static SRWLOCK wake_lock = SRWLOCK_INIT;
static bool can_wake, is_stopping;
static atomic_bool wants_stop, wants_reload;

static void request(atomic_bool *wish)
{
    *wish = true;
    AcquireSRWLockExclusive(&wake_lock);
    if (can_wake)
        uv_async_send(&wake);
    ReleaseSRWLockExclusive(&wake_lock);
}

static void allow_waking(bool allows)
{
    AcquireSRWLockExclusive(&wake_lock);
    can_wake = allows;
    ReleaseSRWLockExclusive(&wake_lock);
}

static void on_wake(uv_async_t *handle)
{
    (void)handle;
    if (!is_stopping && wants_stop)
        obey.stop();
    if (!is_stopping && atomic_exchange(&wants_reload, false))
        obey.reload();
}

static BOOL WINAPI on_console_event(DWORD event)
{
    request(&wants_stop);
    /* After any but a key, returning ends the process. Windows waits a few seconds for it to end by itself. */
    if (event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT)
        Sleep(INFINITE);
    return TRUE;
}

/* A key is for the command that is being recorded. */
static BOOL WINAPI on_private_console_event(DWORD event)
{
    return event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT || on_console_event(event);
}

/* Whoever started a private daemon holds the other end. */
static DWORD WINAPI stop_at_end_of_input(void *input)
{
    char byte;
    DWORD count;
    while (ReadFile(input, &byte, 1, &count, NULL) && count)
        continue;
    request(&wants_stop);
    return 0;
}

void sea_service_watch(uv_loop_t *loop, bool is_private, struct sea_service_requests requests)
{
    obey = requests;
    uv_async_init(loop, &wake, on_wake);
    uv_unref((uv_handle_t *)&wake);
    allow_waking(true);
    if (manager)
        return;
    HANDLE input = GetStdHandle(STD_INPUT_HANDLE);
    bool has_starter = is_private && GetFileType(input) == FILE_TYPE_PIPE;
    SetConsoleCtrlHandler(has_starter ? on_private_console_event : on_console_event, TRUE);
    if (has_starter)
        CloseHandle(CreateThread(NULL, 0, stop_at_end_of_input, input, 0, NULL));
}

static void report(DWORD state)
{
    bool is_pending = state == SERVICE_START_PENDING || state == SERVICE_STOP_PENDING;
    SERVICE_STATUS status = {
        .dwServiceType = SERVICE_WIN32_OWN_PROCESS,
        .dwCurrentState = state,
        .dwControlsAccepted = state == SERVICE_RUNNING
                                  ? SERVICE_ACCEPT_STOP | SERVICE_ACCEPT_PRESHUTDOWN | SERVICE_ACCEPT_PARAMCHANGE
                                  : 0,
        .dwWin32ExitCode = program.exit_status ? ERROR_SERVICE_SPECIFIC_ERROR : NO_ERROR,
        .dwServiceSpecificExitCode = (DWORD)program.exit_status,
        .dwCheckPoint = is_pending,
        .dwWaitHint = is_pending ? PATIENCE_MS : 0,
    };
    if (manager)
        SetServiceStatus(manager, &status);
}

void sea_service_tell_ready(void)
{
    report(SERVICE_RUNNING);
}

void sea_service_tell_stopping(void)
{
    is_stopping = true;
    allow_waking(false);
    report(SERVICE_STOP_PENDING);
}

const char *sea_service_default_socket(void)
{
    static struct sea_endpoint endpoints[SEA_MAX_ENDPOINTS];
    size_t count = sea_find_endpoints(endpoints);
    return count ? endpoints[manager ? count - 1 : 0].path : NULL;
}

static DWORD WINAPI on_control(DWORD control, DWORD kind, void *data, void *context)
{
    (void)kind, (void)data, (void)context;
    if (control == SERVICE_CONTROL_STOP || control == SERVICE_CONTROL_PRESHUTDOWN)
        request(&wants_stop);
    else if (control == SERVICE_CONTROL_PARAMCHANGE)
        request(&wants_reload);
    else if (control != SERVICE_CONTROL_INTERROGATE)
        return ERROR_CALL_NOT_IMPLEMENTED;
    return NO_ERROR;
}

static int prepare_for_log(struct sea_error *error)
{
    sea_host_serve_all_users();
    return sea_make_service_folder("", error) < 0 ? -1 : sea_check_service_file(SEA_HOST_LOG, error);
}

static int prepare_for_sessions(struct sea_error *error)
{
    return sea_make_service_folder(SEA_HOST_SESSIONS, error) < 0 ? -1
                                                                 : sea_check_service_file(SEA_HOST_SETTINGS, error);
}

/* A service has no standard error. */
static void open_log(void)
{
    char *path = sea_host_path(SEA_HOST_LOG), *earlier = sea_host_path(SEA_HOST_LOG ".old");
    struct stat status;
    if (stat(path, &status) == 0 && status.st_size > MAX_LOG_BYTES)
        rename(path, earlier);
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND, 0600);
    if (fd >= 0)
        stderr->_file = fd; /* freopen() may refuse a stream that never had a descriptor */
    setvbuf(stderr, NULL, _IONBF, 0);
    free(earlier);
    free(path);
}

static int serve(void)
{
    struct sea_error error;
    if (prepare_for_log(&error) < 0)
        return ERROR_INVALID_OWNER; /* all that can be said */
    open_log();
    if (prepare_for_sessions(&error) == 0)
        return program.run(program.argc, program.argv);
    sea_log("%s", error.text);
    return EXIT_FAILURE;
}

static void WINAPI run_service(DWORD count, char **words)
{
    (void)count, (void)words;
    manager = RegisterServiceCtrlHandlerExA(SEA_SERVICE_NAME, on_control, NULL);
    report(SERVICE_START_PENDING);
    program.exit_status = serve();
    report(SERVICE_STOPPED);
}

/* What the service would refuse at its start is refused now, where there is someone to tell. */
static int install(struct sea_error *error)
{
    if (!sea_is_administrator(NULL))
        return sea_fail(error, "only an administrator may install the service; use an elevated prompt");
    if (prepare_for_log(error) < 0 || prepare_for_sessions(error) < 0)
        return -1;
    char **checking = NULL;
    memcpy(arraddnptr(checking, (size_t)program.argc), program.argv, (size_t)program.argc * sizeof(*checking));
    arrput(checking, "--check");
    program.exit_status = program.run((int)arrlen(checking), checking);
    arrfree(checking);
    return program.exit_status ? 0 : sea_service_install(program.argv + 1, error);
}

static void move_to_front(int argc, char **argv, const char *option)
{
    for (int i = 2; i < argc; i++) {
        char *word = argv[i];
        if (strcmp(word, option) == 0) {
            memmove((void *)(argv + 2), (void *)(argv + 1), (size_t)(i - 1) * sizeof(*argv));
            argv[1] = word;
        }
    }
}

int sea_service_main(int argc, char **argv, int (*run)(int argc, char **argv))
{
    static const SERVICE_TABLE_ENTRYA services[] = { { SEA_SERVICE_NAME, run_service }, { 0 } };
    move_to_front(argc, argv, "--install");
    move_to_front(argc, argv, "--uninstall");
    const char *first = argc > 1 ? argv[1] : "";
    program.run = run;
    program.argc = argc - 1; /* the first option takes the place of the program's name */
    program.argv = argv + 1;
    struct sea_error error;
    int rc;
    if (strcmp(first, "--install") == 0)
        rc = install(&error);
    else if (strcmp(first, "--uninstall") == 0)
        rc = argc == 2 ? sea_service_uninstall(&error)
                       : sea_fail(&error, "--uninstall takes no other option; give it alone");
    else if (strcmp(first, SEA_SERVICE_OPTION) != 0)
        return run(argc, argv);
    else if (StartServiceCtrlDispatcherA(services))
        rc = 0;
    else
        rc = sea_fail(&error, SEA_SERVICE_OPTION " is for the service manager; use 'net start " SEA_SERVICE_NAME "'");
    if (rc < 0)
        sea_log("%s", error.text);
    return rc < 0 ? EXIT_FAILURE : program.exit_status;
}
