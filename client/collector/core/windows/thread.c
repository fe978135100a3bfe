/* Clocks, waiting, thread identity and the loader's notices.
 *
 * A thread that ITT has not named gets the first 15 bytes of its description, read at its first event and at its end.
 * The collector never waits for the loader's lock while it holds its own, so a DllMain may emit. If ExitProcess() or
 * TerminateThread() ends the holder of our lock, the next thread that needs it takes it over. */
#include "client/collector/core/thread.h"
#include "client/collector/core/wide_text.h"
#include "proto/windows/pipe.h"

#include <errno.h>
#include <stdio.h>
#include <winternl.h>

enum { NS_PER_SECOND = 1000000000, THREAD_NAME_INFORMATION = 38, MAX_THREAD_NAME_CHARS = 512, NAME_BYTES = 16 };

NTSYSAPI BOOLEAN NTAPI RtlDllShutdownInProgress(void);
NTSYSAPI PEB *NTAPI RtlGetCurrentPeb(void);

_Static_assert(sizeof(sea_itt_mutex) == sizeof(CRITICAL_SECTION), "as in ITT's static part");

extern const IMAGE_TLS_DIRECTORY _tls_used;
uintptr_t sea_os_slot;
static void (*on_thread_exit)(void *);

static void take_slot(void)
{
    DWORD index = TlsAlloc();
    if (index < TLS_MINIMUM_AVAILABLE)
        sea_os_slot = offsetof(TEB, TlsSlots) + index * sizeof(void *);
    else if (index != TLS_OUT_OF_INDEXES)
        TlsFree(index);
}

/* Pinned, as threads and ITT's tables keep pointers into it. */
BOOL WINAPI DllMain(HINSTANCE module, DWORD reason, void *reserved)
{
    (void)reserved;
    if (reason == DLL_THREAD_DETACH && on_thread_exit)
        on_thread_exit(NULL);
    if (reason != DLL_PROCESS_ATTACH)
        return TRUE;
    take_slot();
    return (uintptr_t)&sea_tls_template == _tls_used.StartAddressOfRawData + SEA_TLS_OFFSET &&
           GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_PIN | GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, (void *)module,
                              &module);
}

void sea_os_watch_threads(void (*on_exit)(void *))
{
    on_thread_exit = on_exit;
}

/* The loader tells of every thread. */
void sea_os_watch_this_thread(void)
{
}

uint64_t sea_os_monotonic_ns(void)
{
    LARGE_INTEGER count, frequency;
    QueryPerformanceCounter(&count);
    QueryPerformanceFrequency(&frequency);
    uint64_t ticks = (uint64_t)count.QuadPart, per_second = (uint64_t)frequency.QuadPart;
    if (per_second == NS_PER_SECOND / 100) /* nearly always, and it saves two divisions */
        return ticks * 100;
    return ticks / per_second * NS_PER_SECOND + ticks % per_second * NS_PER_SECOND / per_second;
}

uint32_t sea_os_coarse_ms(void)
{
    return GetTickCount();
}

/* The daemon cannot wake us, so each nap is the shortest there is. Once the process is ending, a thread that was killed
 * may hold the table of waiters. */
void sea_os_wait(_Atomic uint32_t *word, uint32_t expected, uint32_t timeout_us)
{
    DWORD last_error = GetLastError();
    uint64_t deadline_ns = sea_os_monotonic_ns() + timeout_us * UINT64_C(1000);
    while (*word == expected && sea_os_monotonic_ns() < deadline_ns) {
        if (RtlDllShutdownInProgress())
            Sleep(1);
        else if (WaitOnAddress((void *)word, &expected, sizeof(expected), 1))
            break;
    }
    SetLastError(last_error);
}

void sea_os_wake(_Atomic uint32_t *word)
{
    if (!RtlDllShutdownInProgress())
        WakeByAddressSingle((void *)word);
}

void sea_os_enter_critical(struct sea_critical_section *section)
{
    section->last_error = GetLastError();
    section->saved_errno = errno;
}

void sea_os_leave_critical(const struct sea_critical_section *section)
{
    errno = section->saved_errno;
    SetLastError(section->last_error);
}

int32_t sea_os_pid(void)
{
    return (int32_t)GetCurrentProcessId();
}

int32_t sea_os_tid(void)
{
    return (int32_t)GetCurrentThreadId();
}

/* 0 if it is not known. */
static uint64_t birth_of(HANDLE thread)
{
    FILETIME created = { 0 }, unused;
    GetThreadTimes(thread, &created, &unused, &unused, &unused);
    return (uint64_t)created.dwHighDateTime << 32 | created.dwLowDateTime;
}

uint64_t sea_os_thread_birth(void)
{
    return birth_of(GetCurrentThread());
}

static bool is_another(HANDLE thread, uint64_t birth)
{
    DWORD pid = GetProcessIdOfThread(thread);
    uint64_t found = birth ? birth_of(thread) : 0;
    return (pid && pid != GetCurrentProcessId()) || (found && found != birth);
}

bool sea_os_thread_is_gone(int32_t tid, uint64_t birth)
{
    DWORD last_error = GetLastError();
    HANDLE thread = OpenThread(SYNCHRONIZE | THREAD_QUERY_LIMITED_INFORMATION, FALSE, (DWORD)tid);
    /* If its number has passed to a process that refuses us, we find out once it is free again. */
    bool is_gone = thread ? WaitForSingleObject(thread, 0) == WAIT_OBJECT_0 || is_another(thread, birth)
                          : GetLastError() == ERROR_INVALID_PARAMETER;
    if (thread)
        CloseHandle(thread);
    SetLastError(last_error);
    return is_gone;
}

uint32_t sea_os_holder(void)
{
    return GetCurrentThreadId();
}

bool sea_os_holder_was_killed(uint32_t holder)
{
    return RtlDllShutdownInProgress() || sea_os_thread_is_gone((int32_t)holder, 0);
}

static void set_name(char name[NAME_BYTES], const wchar_t *text, size_t length)
{
    memset(name, 0, NAME_BYTES);
    sea_write_utf8(name, NAME_BYTES, text, length);
}

/* As GetThreadDescription() would, which allocates. */
void sea_os_thread_name(char name[16])
{
    struct {
        UNICODE_STRING text;
        wchar_t room[MAX_THREAD_NAME_CHARS];
    } found;
    if (!NT_SUCCESS(NtQueryInformationThread(GetCurrentThread(), (THREADINFOCLASS)THREAD_NAME_INFORMATION, &found,
                                             sizeof(found), NULL)))
        found.text = (UNICODE_STRING){ 0 };
    set_name(name, found.text.Buffer, found.text.Length / sizeof(wchar_t));
}

void sea_os_process_name(char name[16])
{
    const UNICODE_STRING *path = &RtlGetCurrentPeb()->ProcessParameters->ImagePathName;
    const wchar_t *end = path->Buffer + path->Length / sizeof(wchar_t), *start = end;
    while (start > path->Buffer && start[-1] != L'\\')
        start--;
    set_name(name, start, (size_t)(end - start));
}

size_t sea_os_backtrace(void **frames, size_t capacity)
{
    return RtlCaptureStackBackTrace(0, (DWORD)capacity, frames, NULL);
}

void sea_os_debug(const char *what, int error)
{
    struct sea_critical_section section;
    sea_os_enter_critical(&section);
    if (GetEnvironmentVariableW(L"SEATRACE_DEBUG", NULL, 0)) {
        char line[256];
        int length = error
                         ? snprintf(line, sizeof(line), "seatrace[%d]: %.160s: errno %d\r\n", sea_os_pid(), what, error)
                         : snprintf(line, sizeof(line), "seatrace[%d]: %.160s\r\n", sea_os_pid(), what);
        WriteFile(GetStdHandle(STD_ERROR_HANDLE), line, (DWORD)length, &(DWORD){ 0 }, NULL);
    }
    sea_os_leave_critical(&section);
}
