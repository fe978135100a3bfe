#include "client/seactl/os/os.h"

#include "base/memory.h"
#include "base/os.h"
#include "base/units.h"
#include "base/windows/program/console.h"

#include <stdatomic.h>
#include <uv.h>

#include <shellapi.h>

enum { GRACE_SECONDS = 3, POLL_MS = 100, STATUS_CANNOT_RUN = 126, STATUS_NOT_FOUND = 127 };

static atomic_bool is_interrupted;

static BOOL WINAPI note_interrupt(DWORD event)
{
    is_interrupted = true;
    if (event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT)
        Sleep(INFINITE); /* the console is closing, and to return would end the process before its few seconds are up */
    return TRUE;
}

void sea_os_catch_interrupts(void)
{
    static bool is_caught;
    if (!is_caught)
        is_caught = SetConsoleCtrlHandler(note_interrupt, TRUE);
}

bool sea_os_interrupted(void)
{
    return is_interrupted;
}

void sea_os_forget_interrupts(void)
{
    is_interrupted = false;
}

void sea_os_mute_messages(bool mutes)
{
    static int original = -1;
    if (mutes == (original >= 0))
        return;
    fflush(stderr);
    int replacement = mutes ? _open(SEA_NULL_DEVICE, O_WRONLY) : original;
    original = mutes ? dup(STDERR_FILENO) : -1;
    dup2(replacement, STDERR_FILENO);
    close(replacement);
}

static HANDLE descendants;

/* Children inherit this process's job. One that asks to leave it must not fail for that. */
void sea_os_adopt_orphans(void)
{
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = { .BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_BREAKAWAY_OK };
    descendants = CreateJobObjectW(NULL, NULL);
    if (!SetInformationJobObject(descendants, JobObjectExtendedLimitInformation, &limits, sizeof(limits)) ||
        !AssignProcessToJobObject(descendants, GetCurrentProcess()))
        sea_log("--wait knows only the processes that have connected, as Windows refuses a job object here");
}

bool sea_os_has_orphans(void)
{
    JOBOBJECT_BASIC_ACCOUNTING_INFORMATION job;
    return descendants &&
           QueryInformationJobObject(descendants, JobObjectBasicAccountingInformation, &job, sizeof(job), NULL) &&
           job.ActiveProcesses > 1;
}

bool sea_os_may_trace_kernel(void)
{
    TOKEN_ELEVATION elevation = { 0 };
    HANDLE token;
    if (OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token)) {
        GetTokenInformation(token, TokenElevation, &elevation, sizeof(elevation), &(DWORD){ 0 });
        CloseHandle(token);
    }
    return elevation.TokenIsElevated;
}

/* Each program splits its command line by rules of its own, so no quoting of ours could suit them all. The command
 * gets the end of our own line, as it was typed. The caller frees it. */
static wchar_t *line_of(char **command)
{
    int own_words = __argc;
    while (*command++)
        own_words--;
    const wchar_t *line = GetCommandLineW();
    wchar_t *start = sea_zalloc((wcslen(line) + 1) * sizeof(*line));
    for (int words = 0, length = 0; words <= own_words && line[length]; length++) {
        start[length] = line[length];
        LocalFree(CommandLineToArgvW(start, &words));
    }
    return wcscpy(start, line + wcslen(start) - 1);
}

static int explain_failure(const char *program, DWORD cause)
{
    bool is_missing = cause == ERROR_FILE_NOT_FOUND || cause == ERROR_PATH_NOT_FOUND;
    bool is_other_file = cause == ERROR_BAD_EXE_FORMAT;
    sea_log("cannot run %s: %s; %s", program,
            is_other_file ? "it is not a program" : uv_strerror(uv_translate_sys_error((int)cause)),
            is_missing      ? "check the name, and put 'cmd /c' before a script or a command of the shell"
            : is_other_file ? "put its interpreter before a script"
                            : "check that you may run it");
    return is_missing ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

/* The console tells the command of an interrupt itself. */
static int wait_for(const PROCESS_INFORMATION *child, bool gives_up)
{
    int64_t calm_at = sea_now_ns();
    while (WaitForSingleObject(child->hProcess, gives_up ? POLL_MS : INFINITE) == WAIT_TIMEOUT) {
        if (!is_interrupted) {
            calm_at = sea_now_ns();
        } else if (sea_now_ns() - calm_at >= GRACE_SECONDS * SEA_NS_PER_SECOND) {
            sea_log("the command (pid %lu) is still running; the recording ends here", child->dwProcessId);
            return (int)STATUS_CONTROL_C_EXIT;
        }
    }
    DWORD status = STATUS_CANNOT_RUN;
    GetExitCodeProcess(child->hProcess, &status);
    return (int)status;
}

/* Not through libuv, whose children die with their parent. */
static bool run(char **command, bool output_to_stderr, bool gives_up, int *status)
{
    STARTUPINFOW start = { sizeof(start), .dwFlags = STARTF_USESTDHANDLES, .hStdInput = GetStdHandle(STD_INPUT_HANDLE),
                           .hStdOutput = GetStdHandle(output_to_stderr ? STD_ERROR_HANDLE : STD_OUTPUT_HANDLE),
                           .hStdError = GetStdHandle(STD_ERROR_HANDLE) };
    PROCESS_INFORMATION child;
    wchar_t *line = line_of(command);
    fflush(NULL);
    sea_console_restore();
    bool has_started = CreateProcessW(NULL, line, NULL, NULL, TRUE, 0, NULL, NULL, &start, &child);
    DWORD cause = GetLastError();
    if (has_started) {
        *status = wait_for(&child, gives_up);
        CloseHandle(child.hThread);
        CloseHandle(child.hProcess);
    }
    sea_console_prepare();
    if (!has_started)
        *status = explain_failure(*command, cause);
    free(line);
    return has_started;
}

int sea_os_exec(char **command)
{
    int status;
    sea_os_catch_interrupts();
    run(command, false, false, &status);
    return status;
}

bool sea_os_run(char **command, bool output_to_stderr, int *status)
{
    return run(command, output_to_stderr, true, status);
}
