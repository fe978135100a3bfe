/* The machine and its folders. */
#include "daemon/os/windows/host.h"

#include "base/memory.h"
#include "daemon/os/os.h"
#include "proto/cycles.h"

#include <cpuid.h>
#include <windows.h>

enum { MAX_HANDLES = 1 << 20 };

void sea_os_trim_heap(void)
{
    HeapCompact(GetProcessHeap(), 0);
}

static char shared_folder[MAX_PATH]; /* empty in a console */

enum sea_clock_kind sea_os_best_clock(void)
{
    enum { INVARIANT_TSC = 1 << 8, COUNTER_HZ = 10000000, PM_TIMER_HZ = 3579545 };
    const unsigned power_management_leaf = 0x80000007;
    unsigned unused, features;
    LARGE_INTEGER rate;
    QueryPerformanceFrequency(&rate);
    /* Where Windows counts by one of the board's timers, it has found the processors' counters unfit. It scales those
     * to 10 MHz or less, and an HPET runs faster: at 14.3, 19.2, 24 or 25 MHz. */
    bool is_trusted = __get_cpuid(power_management_leaf, &unused, &unused, &unused, &features) &&
                      (features & INVARIANT_TSC) && rate.QuadPart <= COUNTER_HZ && rate.QuadPart != PM_TIMER_HZ;
    return is_trusted ? SEA_CLOCK_CYCLES : SEA_CLOCK_MONOTONIC;
}

/* The installer and the service must agree, whatever their variables. The shell's library is slow to load, so only they
 * do. */
void sea_host_serve_all_users(void)
{
    enum { COMMON_APPDATA = 0x23 };
    typedef HRESULT WINAPI finder(HWND, int, HANDLE, DWORD, char *);
    HMODULE shell = LoadLibraryExW(L"shell32.dll", NULL, LOAD_LIBRARY_SEARCH_SYSTEM32);
    finder *find = shell ? (finder *)(void (*)(void))GetProcAddress(shell, "SHGetFolderPathA") : NULL;
    if (!find || find(NULL, COMMON_APPDATA, NULL, 0, shared_folder) != S_OK)
        snprintf(shared_folder, sizeof(shared_folder), "C:\\ProgramData");
}

char *sea_host_path(const char *rest)
{
    const char *base = *shared_folder ? shared_folder : getenv("LOCALAPPDATA");
    return sea_asprintf("%s\\Seatrace%s", base ? base : ".", rest);
}

char *sea_os_default_state_dir(void)
{
    return sea_host_path(SEA_HOST_SESSIONS);
}

char *sea_os_default_config_path(void)
{
    return sea_host_path(SEA_HOST_SETTINGS);
}

/* An administrator has this right to open other users' processes, but has to switch it on. */
uint64_t sea_os_prepare(void)
{
    HANDLE token;
    TOKEN_PRIVILEGES wanted = { 1, { { .Attributes = SE_PRIVILEGE_ENABLED } } };
    if (LookupPrivilegeValueA(NULL, "SeDebugPrivilege", &wanted.Privileges[0].Luid) &&
        OpenProcessToken(GetCurrentProcess(), TOKEN_ADJUST_PRIVILEGES, &token)) {
        AdjustTokenPrivileges(token, FALSE, &wanted, 0, NULL, NULL);
        CloseHandle(token);
    }
    return MAX_HANDLES;
}

uint64_t sea_os_file_size_limit(void)
{
    return UINT64_MAX;
}
