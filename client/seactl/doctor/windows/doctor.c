#include "client/seactl/doctor/doctor.h"

#include "base/memory.h"
#include "base/os.h"
#include "base/text.h"
#include "client/seactl/environment/variables.h"
#include "client/seactl/os/os.h"
#include "client/seactl/os/system.h"

#include <uv.h>

#include <tlhelp32.h>

#define FOR_A_SHELL "launch programs with 'seactl run -- COMMAND', or run: " SEA_SET_UP_SHELL

enum { PATH_BYTES = 4096, SNAPSHOT_TRIES = 10 };

void sea_check_machine(struct sea_doctor *doctor)
{
    const Sea__Ctl__Reply *status = sea_check_daemon_answers(doctor) ? doctor->status : NULL;
    if (status && strcmp(status->daemon_version, SEA_VERSION) != 0)
        sea_doctor_warn(doctor, "daemon", "restart it", "seatraced is version %s and seactl " SEA_VERSION,
                        status->daemon_version);
    else if (status)
        sea_doctor_pass(doctor, "daemon", "seatraced " SEA_VERSION " (pid %d) answers at %s", status->daemon_pid,
                        sea_socket_in_use());

    if (status ? status->is_privileged : sea_os_may_trace_kernel())
        sea_doctor_pass(doctor, "permissions", "you may record all processes and read all sessions");
    else
        sea_doctor_warn(doctor, "permissions", "run as an administrator, or join the local group seatrace",
                        "you may record only your own processes, and not the kernel");
    if (status && *status->kernel_problem)
        sea_doctor_add_error(doctor, "etw", SEA_VERDICT_WARNING, status->kernel_problem);
}

/* Of this process alone, as Windows has no call that reads another's. */
void sea_check_environment(struct sea_doctor *doctor, int pid, bool is_32_bit)
{
    (void)pid;
    const char *variable = is_32_bit ? "INTEL_LIBITTNOTIFY32" : "INTEL_LIBITTNOTIFY64", *value = getenv(variable);
    const char *ours = is_32_bit ? SEA_COLLECTOR_FILE_32 : SEA_COLLECTOR_FILE;
    char *installed = sea_find_library(ours);
    if (!installed)
        sea_doctor_fail(doctor, "environment", "install Seatrace again", "%s is not installed beside seactl", ours);
    else if (!value)
        sea_doctor_warn(doctor, "environment", FOR_A_SHELL, "%s is not set in this shell", variable);
    else if (strcasecmp(sea_file_name(value), ours) != 0)
        sea_doctor_fail(doctor, "environment", FOR_A_SHELL, "%s names another collector, %s", variable, value);
    else if (sea_file_name(value) != value && access(value, R_OK) < 0)
        sea_doctor_fail(doctor, "environment", FOR_A_SHELL, "%s names %s, which is not there", variable, value);
    else
        sea_doctor_pass(doctor, "environment", "%s names %s", variable, value);
    sea_check_groups(doctor, getenv("INTEL_ITTNOTIFY_GROUPS"));
    free(installed);
}

static bool is_part_of_windows(const char *path)
{
    char folder[PATH_BYTES];
    UINT length = GetWindowsDirectoryA(folder, sizeof(folder));
    return length && strncasecmp(path, folder, length) == 0 && path[length] == '\\';
}

/* The first of the program and the DLLs beside it that has ITT, or NULL. */
static char *file_with_itt(const char *program)
{
    char *found = sea_has_itt(program) ? sea_strdup(program) : NULL;
    if (found || is_part_of_windows(program))
        return found;
    char *folder = sea_asprintf("%.*s", (int)(sea_file_name(program) - program), program);
    uv_fs_t listing;
    uv_dirent_t entry;
    bool is_listed = uv_fs_scandir(NULL, &listing, folder, 0, NULL) >= 0;
    while (is_listed && uv_fs_scandir_next(&listing, &entry) == 0) {
        char *path = sea_asprintf("%s%s", folder, entry.name);
        if (!found && sea_has_suffix(entry.name, ".dll") && sea_has_itt(path))
            found = sea_strdup(path);
        free(path);
    }
    uv_fs_req_cleanup(&listing);
    free(folder);
    return found;
}

void sea_check_program(struct sea_doctor *doctor, const char *name)
{
    char path[PATH_BYTES] = "";
    DWORD kind = SCS_64BIT_BINARY;
    bool is_found = SearchPathA(NULL, name, ".exe", sizeof(path), path, NULL) && *path;
    bool is_program = is_found && GetBinaryTypeA(path, &kind);
    sea_check_environment(doctor, 0, is_program && kind == SCS_32BIT_BINARY);
    char *carrier = is_program ? file_with_itt(path) : NULL;
    if (!is_found)
        sea_doctor_fail(doctor, "program", "give the path of a program that you can read, or the pid of a process",
                        "there is no program %s", name);
    else if (!is_program)
        sea_doctor_warn(doctor, "itt", "start it, and run 'seactl doctor PID'",
                        "%s is a script or data, so only its process can show whether it has ITT", path);
    else if (carrier)
        sea_doctor_pass(doctor, "itt", "%s contains ITT", carrier);
    else
        sea_doctor_fail(doctor, "itt", "if it loads DLLs from elsewhere, give its PID; else " SEA_ADD_ITT,
                        "neither %s nor a DLL beside it contains ITT", path);
    free(carrier);
}

/* It fails while the process is loading a module. */
static HANDLE list_modules(int pid)
{
    for (int tries = 1;; tries++) {
        HANDLE modules = CreateToolhelp32Snapshot(TH32CS_SNAPMODULE | TH32CS_SNAPMODULE32, (DWORD)pid);
        if (modules != INVALID_HANDLE_VALUE || GetLastError() != ERROR_BAD_LENGTH || tries == SNAPSHOT_TRIES)
            return modules;
    }
}

bool sea_check_process(struct sea_doctor *doctor, int pid)
{
    if (uv_kill(pid, 0) == UV_ESRCH) {
        sea_doctor_fail(doctor, "process", "check the pid", "there is no process %d", pid);
        return false;
    }
    HANDLE modules = list_modules(pid);
    if (modules == INVALID_HANDLE_VALUE) { /* the daemon may still know it */
        sea_doctor_warn(doctor, "process", "run this as an administrator or as its user",
                        "you may not look into process %d for ITT or the collector", pid);
        return true;
    }
    struct sea_loaded loaded = { 0 };
    MODULEENTRY32 module = { sizeof(module) };
    for (bool has_one = Module32First(modules, &module); has_one; has_one = Module32Next(modules, &module)) {
        if (!loaded.collector && sea_is_collector(module.szExePath))
            loaded.collector = sea_strdup(module.szExePath);
        if (!loaded.carrier && sea_has_itt(module.szExePath))
            loaded.carrier = sea_strdup(module.szExePath);
    }
    CloseHandle(modules);
    bool is_loaded = loaded.collector != NULL;
    if (!is_loaded && loaded.carrier)
        sea_doctor_warn(doctor, "environment", "start it with 'seactl run -- COMMAND', or after 'seactl enable'",
                        "Windows does not show whether the process has the collector's variables");
    sea_report_loaded(doctor, &loaded, true);
    free(loaded.carrier);
    free(loaded.collector);
    return is_loaded;
}
