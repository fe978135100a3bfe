/* Built into the collector too: kernel32 and advapi32 alone, and no malloc. */
#include "proto/windows/pipe.h"

#include <errno.h>
#include <string.h>

enum { BUSY_WAIT_MS = 50, BUSY_TRIES = 4 };

PSID sea_token_sid(HANDLE token, union sea_token_user *user)
{
    return GetTokenInformation(token, TokenUser, user, sizeof(*user), &(DWORD){ 0 }) ? user->token.User.Sid : NULL;
}

PSID sea_own_sid(union sea_token_user *user)
{
    HANDLE token;
    if (!OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token))
        return NULL;
    PSID sid = sea_token_sid(token, user);
    CloseHandle(token);
    return sid;
}

bool sea_is_trusted_owner(PSID owner)
{
    union sea_token_user user;
    PSID own = sea_own_sid(&user);
    return IsWellKnownSid(owner, WinLocalSystemSid) || IsWellKnownSid(owner, WinBuiltinAdministratorsSid) ||
           (own && EqualSid(owner, own));
}

bool sea_pipe_name(const char *path, wchar_t name[SEA_PIPE_NAME_CHARS])
{
    enum { PREFIX_CHARS = sizeof(SEA_PIPE_PREFIX) - 1 };
    const int start = _strnicmp(path, SEA_PIPE_PREFIX, PREFIX_CHARS) == 0 ? 0 : PREFIX_CHARS;
    memcpy(name, L"" SEA_PIPE_PREFIX, PREFIX_CHARS * sizeof(*name));
    if (!*path || !MultiByteToWideChar(CP_UTF8, 0, path, -1, name + start, SEA_PIPE_NAME_CHARS - start))
        return false;
    for (wchar_t *each = name + start; start && *each; each++)
        if (*each == L'/' || *each == L'\\' || *each == L':')
            *each = L'-';
    return true;
}

static char *put_number(char *out, DWORD number)
{
    *out++ = '-';
    _ultoa(number, out, 10);
    return out + strlen(out);
}

/* As ConvertSidToStringSid() would, which allocates and may load a library. */
static bool name_user_pipe(char path[SEA_ENDPOINT_BYTES])
{
    enum { MAX_PARTS = 6 }; /* a service's account has the most */
    static const char start[] = SEA_USER_PIPE "S-1";
    _Static_assert(sizeof(start) + (MAX_PARTS + 1) * sizeof("4294967295") <= SEA_ENDPOINT_BYTES, "any such SID fits");
    union sea_token_user user;
    PSID sid = sea_own_sid(&user);
    if (!sid || *GetSidSubAuthorityCount(sid) > MAX_PARTS)
        return false;
    memcpy(path, start, sizeof(start));
    char *end = put_number(path + sizeof(start) - 1, GetSidIdentifierAuthority(sid)->Value[5]);
    for (DWORD i = 0; i < *GetSidSubAuthorityCount(sid); i++)
        end = put_number(end, *GetSidSubAuthority(sid, i));
    return true;
}

size_t sea_find_endpoints(struct sea_endpoint out[SEA_MAX_ENDPOINTS])
{
    wchar_t named[SEA_ENDPOINT_BYTES];
    DWORD length = GetEnvironmentVariableW(L"SEATRACE_SOCKET", named, SEA_ENDPOINT_BYTES);
    *out = (struct sea_endpoint){ 0 };
    if (length)
        return length < SEA_ENDPOINT_BYTES &&
               WideCharToMultiByte(CP_UTF8, 0, named, -1, out->path, SEA_ENDPOINT_BYTES, NULL, NULL);

    size_t count = out->must_be_own = name_user_pipe(out->path);
    out[count] = (struct sea_endpoint){ .path = SEA_SYSTEM_PIPE };
    return count + 1;
}

/* Anyone can make a pipe of almost any name, but cannot give it to another owner. */
static bool has_trusted_owner(HANDLE pipe)
{
    _Alignas(void *) char descriptor[SECURITY_DESCRIPTOR_MIN_LENGTH + SECURITY_MAX_SID_SIZE];
    PSID owner = NULL;
    if (GetFileType(pipe) != FILE_TYPE_PIPE ||
        !GetKernelObjectSecurity(pipe, OWNER_SECURITY_INFORMATION, descriptor, sizeof(descriptor), &(DWORD){ 0 }) ||
        !GetSecurityDescriptorOwner(descriptor, &owner, &(BOOL){ 0 }) || !owner)
        return false;
    return sea_is_trusted_owner(owner);
}

static int open_pipe(const wchar_t *name)
{
    for (int tries = 1;; tries++) {
        /* The server may learn who we are, but cannot act as us. */
        HANDLE pipe = CreateFileW(name, SEA_PIPE_CLIENT_ACCESS, 0, NULL, OPEN_EXISTING,
                                  FILE_FLAG_OVERLAPPED | SECURITY_SQOS_PRESENT | SECURITY_IDENTIFICATION, NULL);
        if (pipe != INVALID_HANDLE_VALUE) {
            if (has_trusted_owner(pipe))
                return sea_fd_of(pipe);
            CloseHandle(pipe);
            return -EPERM;
        }
        DWORD error = GetLastError();
        if (error != ERROR_PIPE_BUSY)
            return error == ERROR_ACCESS_DENIED ? -EACCES : -ENOENT;
        /* A pipe has no backlog: each client needs an instance that is listening already. */
        if (tries == BUSY_TRIES || !WaitNamedPipeW(name, BUSY_WAIT_MS))
            return -EAGAIN;
    }
}

int sea_endpoint_connect(const struct sea_endpoint *endpoint)
{
    wchar_t name[SEA_PIPE_NAME_CHARS];
    if (!sea_pipe_name(endpoint->path, name))
        return -ENAMETOOLONG;
    /* It is the process that connects, whomever this thread is acting for just now. */
    HANDLE borrowed;
    if (!OpenThreadToken(GetCurrentThread(), TOKEN_IMPERSONATE, TRUE, &borrowed))
        return GetLastError() == ERROR_NO_TOKEN ? open_pipe(name) : -EACCES;
    /* Setting the token that it has already shows that it can be set again afterwards. */
    int fd = -EACCES;
    if (SetThreadToken(NULL, borrowed) && SetThreadToken(NULL, NULL)) {
        fd = open_pipe(name);
        SetThreadToken(NULL, borrowed);
    }
    CloseHandle(borrowed);
    return fd;
}

const char *sea_ways_to_start(void)
{
    return "'net start seatraced' or 'start seatraced'";
}

bool sea_find_variable(const char *name, char *value, size_t capacity)
{
    DWORD length = GetEnvironmentVariableA(name, value, (DWORD)capacity);
    return length > 0 && length < capacity;
}
