/* What a thread and the process have used. */
#include "client/collector/core/os.h"
#include "proto/windows/pipe.h"

#include <psapi.h>

static uint64_t ns_of(FILETIME time)
{
    return ((uint64_t)time.dwHighDateTime << 32 | time.dwLowDateTime) * 100;
}

/* It moves in steps of the clock interrupt. Never 0, which callers take for "not measured". */
uint64_t sea_os_thread_cpu_ns(void)
{
    FILETIME created, ended, kernel = { 0 }, user = { 0 };
    GetThreadTimes(GetCurrentThread(), &created, &ended, &kernel, &user);
    return ns_of(kernel) + ns_of(user) + 1;
}

uint64_t sea_os_resident_bytes(void)
{
    struct sea_critical_section section;
    sea_os_enter_critical(&section);
    PROCESS_MEMORY_COUNTERS counters = { 0 };
    GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof(counters));
    sea_os_leave_critical(&section);
    return counters.WorkingSetSize;
}
