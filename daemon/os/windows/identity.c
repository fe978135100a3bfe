#include "daemon/os/windows/identity.h"

#include "base/map.h"
#include "base/memory.h"
#include "daemon/os/os.h"

#include <sddl.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

static SRWLOCK lock = SRWLOCK_INIT;
static struct sea_map texts_by_uid;

uint32_t sea_uid_of(PSID sid)
{
    char *text;
    if (!sid || !ConvertSidToStringSidA(sid, &text))
        return SEA_NO_UID;
    uint32_t uid = IsWellKnownSid(sid, WinLocalSystemSid) ? 0 : 1 + XXH32(text, strlen(text), 0) % INT32_MAX;
    AcquireSRWLockExclusive(&lock);
    char **known = sea_map_find_or_add(&texts_by_uid, &uid, sizeof(uid), sizeof(*known));
    if (!*known)
        *known = sea_strdup(text);
    else if (strcmp(*known, text) != 0)
        uid = SEA_NO_UID;
    ReleaseSRWLockExclusive(&lock);
    LocalFree(text);
    return uid;
}

const char *sea_sid_text_of(uint32_t uid)
{
    AcquireSRWLockExclusive(&lock);
    char **known = sea_map_find(&texts_by_uid, &uid, sizeof(uid));
    const char *text = known ? *known : NULL;
    ReleaseSRWLockExclusive(&lock);
    return text;
}

static uint32_t own_uid;
static _Alignas(DWORD) char group[SECURITY_MAX_SID_SIZE];
static char *group_text;

static BOOL CALLBACK look_up(INIT_ONCE *once, void *argument, void **result)
{
    (void)once, (void)argument, (void)result;
    own_uid = sea_uid_of(sea_own_sid(&(union sea_token_user){ 0 }));
    /* With the computer's name, so that no domain is asked and none has a say. */
    wchar_t name[MAX_COMPUTERNAME_LENGTH + 1 + sizeof(SEA_GROUP_NAME)], domain[MAX_PATH];
    DWORD length = MAX_COMPUTERNAME_LENGTH + 1;
    SID_NAME_USE kind;
    if (!GetComputerNameW(name, &length))
        return TRUE;
    memcpy(name + length, L"\\" SEA_GROUP_NAME, sizeof(L"\\" SEA_GROUP_NAME));
    if (LookupAccountNameW(NULL, name, group, &(DWORD){ sizeof(group) }, domain, &(DWORD){ MAX_PATH }, &kind) &&
        kind == SidTypeAlias)
        ConvertSidToStringSidA(group, &group_text);
    return TRUE;
}

static void look_up_once(void)
{
    static INIT_ONCE once = INIT_ONCE_STATIC_INIT;
    InitOnceExecuteOnce(&once, look_up, NULL, NULL);
}

uint32_t sea_os_own_uid(void)
{
    look_up_once();
    return own_uid;
}

const char *sea_privileged_group_text(void)
{
    look_up_once();
    return group_text;
}

static bool is_member(HANDLE token, PSID sid)
{
    BOOL belongs;
    return CheckTokenMembership(token, sid, &belongs) && belongs;
}

bool sea_is_administrator(HANDLE token)
{
    _Alignas(DWORD) char sid[SECURITY_MAX_SID_SIZE];
    return CreateWellKnownSid(WinBuiltinAdministratorsSid, NULL, sid, &(DWORD){ sizeof(sid) }) && is_member(token, sid);
}

bool sea_is_privileged(HANDLE token)
{
    return sea_is_administrator(token) || (sea_privileged_group_text() && is_member(token, group));
}

PSECURITY_DESCRIPTOR sea_parse_access(const char *text)
{
    PSECURITY_DESCRIPTOR descriptor;
    return ConvertStringSecurityDescriptorToSecurityDescriptorA(text, SDDL_REVISION_1, &descriptor, NULL) ? descriptor
                                                                                                          : NULL;
}

const char *sea_cause_text(DWORD cause)
{
    static _Thread_local char text[256];
    DWORD flags = FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK;
    DWORD length = FormatMessageA(flags, NULL, cause, 0, text, sizeof(text), NULL);
    while (length && strchr(". \r\n", text[length - 1]))
        text[--length] = '\0';
    if (!length)
        snprintf(text, sizeof(text), "error %lu", cause);
    return text;
}
