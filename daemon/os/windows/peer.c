/* Who a peer is comes from the token that its pipe was opened with. The pipe's pid is taken on top of that only if
 * that process has the same logon, as it may by now be another's. */
#include "daemon/os/peer.h"

#include "base/memory.h"
#include "base/os.h"
#include "daemon/os/os.h"
#include "daemon/os/windows/identity.h"

#include <ctype.h>
#include <winternl.h>

enum { MAX_TEXT_CHARS = 8 << 10, DESCRIBING = PROCESS_QUERY_LIMITED_INFORMATION | SYNCHRONIZE };

struct logon {
    uint32_t uid;
    LUID id;
    bool is_privileged;
};

/* Closes the token, which is an impersonation token or NULL. */
static struct logon take_logon(HANDLE token)
{
    struct logon logon = { SEA_NO_UID };
    TOKEN_STATISTICS statistics;
    union sea_token_user user;
    if (token && GetTokenInformation(token, TokenStatistics, &statistics, sizeof(statistics), &(DWORD){ 0 }))
        logon = (struct logon){ sea_uid_of(sea_token_sid(token, &user)), statistics.AuthenticationId,
                                sea_is_privileged(token) };
    if (token)
        CloseHandle(token);
    return logon;
}

static struct logon logon_of_client(HANDLE pipe)
{
    HANDLE token = NULL;
    if (ImpersonateNamedPipeClient(pipe)) {
        if (!OpenThreadToken(GetCurrentThread(), TOKEN_QUERY, TRUE, &token))
            token = NULL;
        if (!RevertToSelf())
            abort(); /* we must not go on as the client */
    }
    return take_logon(token);
}

static struct logon logon_of_process(HANDLE process)
{
    HANDLE primary, token = NULL;
    if (OpenProcessToken(process, TOKEN_QUERY | TOKEN_DUPLICATE, &primary)) {
        if (!DuplicateToken(primary, SecurityIdentification, &token))
            token = NULL;
        CloseHandle(primary);
    }
    return take_logon(token);
}

/* Without its command line if that is all that can be had. */
static HANDLE open_process(int32_t pid)
{
    const DWORD access = PROCESS_DUP_HANDLE | DESCRIBING;
    HANDLE process = OpenProcess(access | PROCESS_QUERY_INFORMATION | PROCESS_VM_READ, FALSE, (DWORD)pid);
    return process ? process : OpenProcess(access, FALSE, (DWORD)pid);
}

bool sea_peer_identify(struct sea_peer *peer, int socket_fd)
{
    ULONG pid;
    struct logon client = logon_of_client(sea_handle_of(socket_fd));
    if (client.uid == SEA_NO_UID || !GetNamedPipeClientProcessId(sea_handle_of(socket_fd), &pid) || pid > INT32_MAX)
        return false;
    *peer = (struct sea_peer){
        .process = { .pid = (int32_t)pid, .ns_pid = (int32_t)pid, .uid = client.uid, .rank = -1 },
        .is_privileged = client.is_privileged,
        .exit_fd = -1,
    };
    HANDLE process = open_process(peer->process.pid);
    if (!process)
        return true;
    struct logon own = logon_of_process(process);
    peer->is_privileged &= own.is_privileged || own.uid == SEA_NO_UID;
    if (own.uid == client.uid && memcmp(&own.id, &client.id, sizeof(own.id)) == 0)
        peer->exit_fd = sea_fd_of(process);
    else
        CloseHandle(process);
    return true;
}

/* It has been watched since it was identified. */
void sea_peer_watch(struct sea_peer *peer, int socket_fd)
{
    (void)peer, (void)socket_fd;
}

bool sea_peer_is_alive(const struct sea_peer *peer)
{
    return peer->exit_fd >= 0 && WaitForSingleObject(sea_handle_of(peer->exit_fd), 0) == WAIT_TIMEOUT;
}

uint64_t sea_peer_birth(const struct sea_peer *peer)
{
    FILETIME created, unused;
    if (peer->exit_fd < 0 || !GetProcessTimes(sea_handle_of(peer->exit_fd), &created, &unused, &unused, &unused))
        return 0;
    return (uint64_t)created.dwHighDateTime << 32 | created.dwLowDateTime;
}

static char *utf8_of(const wchar_t *text, size_t length)
{
    enum { BYTES_PER_CHAR = 3 };
    char *bytes = sea_zalloc(BYTES_PER_CHAR * length + 1);
    WideCharToMultiByte(CP_UTF8, 0, text, (int)length, bytes, (int)(BYTES_PER_CHAR * length), NULL, NULL);
    return sea_realloc(bytes, strlen(bytes) + 1);
}

static char *program_of(HANDLE process)
{
    wchar_t path[MAX_TEXT_CHARS];
    DWORD length = MAX_TEXT_CHARS;
    if (!QueryFullProcessImageNameW(process, PROCESS_NAME_NATIVE, path, &length))
        return NULL;
    const wchar_t *slash = wcsrchr(path, L'\\'), *name = slash ? slash + 1 : path;
    return utf8_of(name, wcslen(name));
}

/* Only from the process's own pages: one of a file might have to come from a server that never answers. */
static bool read_memory(HANDLE process, const void *address, void *out, size_t bytes)
{
    MEMORY_BASIC_INFORMATION pages;
    return VirtualQueryEx(process, address, &pages, sizeof(pages)) && pages.Type == MEM_PRIVATE &&
           (uintptr_t)address + bytes <= (uintptr_t)pages.BaseAddress + pages.RegionSize &&
           ReadProcessMemory(process, address, out, bytes, NULL);
}

static bool read_basics(HANDLE process, PROCESS_BASIC_INFORMATION *basics)
{
    return NT_SUCCESS(NtQueryInformationProcess(process, ProcessBasicInformation, basics, sizeof(*basics), NULL));
}

static char *command_line_of(HANDLE process)
{
    PROCESS_BASIC_INFORMATION basics;
    RTL_USER_PROCESS_PARAMETERS *parameters;
    UNICODE_STRING line;
    wchar_t text[MAX_TEXT_CHARS];
    if (!read_basics(process, &basics) ||
        !read_memory(process, &basics.PebBaseAddress->ProcessParameters, (void *)&parameters, sizeof(void *)) ||
        !read_memory(process, &parameters->CommandLine, &line, sizeof(line)))
        return NULL;
    size_t length = SEA_MIN(line.Length / sizeof(*text), SEA_COUNT(text));
    return read_memory(process, line.Buffer, text, length * sizeof(*text)) ? utf8_of(text, length) : NULL;
}

/* While we hold its handle, its pid is no other's. */
void sea_peer_describe(struct sea_peer *peer)
{
    if (peer->exit_fd >= 0) {
        sea_peer_replace_text(&peer->process.name, program_of(sea_handle_of(peer->exit_fd)), true);
        sea_peer_replace_text(&peer->process.cmdline, command_line_of(sea_handle_of(peer->exit_fd)), true);
    }
    sea_peer_replace_text(&peer->process.host, sea_host_name(), true);
    peer->is_described = true;
}

int32_t sea_peer_find_thread(struct sea_peer *peer, int32_t own_tid)
{
    (void)peer;
    return own_tid;
}

/* Whole characters only. */
static void cut_to_name(const char *text, char name[SEA_TASK_NAME_BYTES])
{
    size_t length = strnlen(text, SEA_TASK_NAME_BYTES - 1);
    while (length && (text[length] & 0xc0) == 0x80)
        length--;
    snprintf(name, SEA_TASK_NAME_BYTES, "%.*s", (int)length, text);
}

bool sea_peer_thread_name(const struct sea_peer *peer, int32_t tid, char name[SEA_TASK_NAME_BYTES])
{
    /* Windows Server 2016 has it here alone. */
    typedef HRESULT WINAPI describer(HANDLE, wchar_t **);
    describer *describe =
        (describer *)(void (*)(void))GetProcAddress(GetModuleHandleW(L"kernelbase.dll"), "GetThreadDescription");
    HANDLE thread = describe ? OpenThread(THREAD_QUERY_LIMITED_INFORMATION, FALSE, (DWORD)tid) : NULL;
    if (!thread)
        return false;
    wchar_t *description = NULL;
    bool has_name = GetProcessIdOfThread(thread) == (DWORD)peer->process.pid &&
                    SUCCEEDED(describe(thread, &description)) && *description;
    if (has_name) {
        char *text = utf8_of(description, wcslen(description));
        cut_to_name(text, name);
        free(text);
    }
    LocalFree(description);
    CloseHandle(thread);
    return has_name;
}

void sea_program_name_fold(char *name)
{
    for (char *letter = name; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    char *extension = strrchr(name, '.');
    if (extension && strcmp(extension, ".exe") == 0)
        *extension = '\0';
}

static bool is_older(HANDLE first, HANDLE second)
{
    FILETIME born[2], unused;
    return GetProcessTimes(first, &born[0], &unused, &unused, &unused) &&
           GetProcessTimes(second, &born[1], &unused, &unused, &unused) && CompareFileTime(&born[0], &born[1]) <= 0;
}

int32_t sea_process_parent(int32_t pid, char name[SEA_TASK_NAME_BYTES])
{
    *name = '\0';
    HANDLE process = OpenProcess(DESCRIBING, FALSE, (DWORD)pid);
    if (!process)
        return GetLastError() == ERROR_ACCESS_DENIED ? 0 : -1;
    char *program = program_of(process);
    if (program) {
        sea_program_name_fold(program);
        cut_to_name(program, name);
    }
    free(program);

    /* A process keeps the number of a parent that has ended, which a younger one may have now. */
    PROCESS_BASIC_INFORMATION basics;
    DWORD parent_pid = read_basics(process, &basics) ? (DWORD)basics.InheritedFromUniqueProcessId : 0;
    HANDLE parent = OpenProcess(DESCRIBING, FALSE, parent_pid);
    if (!parent || !is_older(parent, process))
        parent_pid = 0;
    if (parent)
        CloseHandle(parent);
    CloseHandle(process);
    return (int32_t)parent_pid;
}
