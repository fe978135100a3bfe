/* Who may read a file, and what it may be called. */
#include "daemon/os/os.h"

#include "base/memory.h"
#include "base/os.h"
#include "daemon/os/windows/host.h"
#include "daemon/os/windows/identity.h"

#include <fnmatch.h>

/* Paths are UTF-8, which is the program's code page. Returns the cause of a failure, or 0. */
static DWORD create_folder(const char *path, const char *access)
{
    SECURITY_ATTRIBUTES security = { sizeof(security), sea_parse_access(access) };
    DWORD cause = security.lpSecurityDescriptor && CreateDirectoryA(path, &security) ? 0 : GetLastError();
    LocalFree(security.lpSecurityDescriptor);
    return cause;
}

/* Whatever is made in it is closed to other users from the first. They may only pass through. */
static char *folder_access(const char *owner)
{
    return sea_asprintf("O:%sD:P(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)(A;OICI;FA;;;%s)(A;;0x%lx;;;WD)", owner, owner,
                        (unsigned long)(FILE_TRAVERSE | FILE_READ_ATTRIBUTES | SYNCHRONIZE));
}

int sea_os_make_state_dir(const char *path, struct sea_error *error)
{
    char *access = folder_access(sea_sid_text_of(sea_os_own_uid())), *parent = sea_asprintf("%s/..", path);
    if (create_folder(path, access) == ERROR_PATH_NOT_FOUND && sea_make_folders(parent, 0, error) == 0)
        create_folder(path, access);
    free(parent);
    free(access);
    return sea_make_folders(path, 0, error); /* which says what is wrong, if it is still not there */
}

static bool belongs_to_administrators(const char *path)
{
    _Alignas(void *) char descriptor[SECURITY_DESCRIPTOR_MIN_LENGTH + SECURITY_MAX_SID_SIZE];
    PSID owner = NULL;
    return GetFileSecurityA(path, OWNER_SECURITY_INFORMATION, descriptor, sizeof(descriptor), &(DWORD){ 0 }) &&
           GetSecurityDescriptorOwner(descriptor, &owner, &(BOOL){ 0 }) && owner && sea_is_trusted_owner(owner);
}

/* `kind` is FILE_ATTRIBUTE_DIRECTORY or 0. */
static int check_is_not_planted(const char *path, DWORD kind, struct sea_error *error)
{
    if ((GetFileAttributesA(path) & (FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_REPARSE_POINT)) == kind &&
        belongs_to_administrators(path))
        return 0;
    return sea_fail(error, "%s is a link, or is not the administrators' own %s; remove it%s", path,
                    kind ? "folder" : "file", kind ? "" : ", or write it anew from an elevated program");
}

static int close_to_users(const char *path, const char *access, struct sea_error *error)
{
    PSECURITY_DESCRIPTOR descriptor = sea_parse_access(access);
    int rc =
        descriptor && SetFileSecurityA(path, OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION, descriptor)
            ? 0
            : sea_fail(error, "cannot close %s to other users: %s; remove it", path, sea_cause_text(GetLastError()));
    LocalFree(descriptor);
    return rc;
}

int sea_make_service_folder(const char *rest, struct sea_error *error)
{
    char *path = sea_host_path(rest), *access = folder_access("BA");
    DWORD cause = create_folder(path, access);
    int rc = cause ? sea_fail(error, "cannot create the folder %s: %s", path, sea_cause_text(cause)) : 0;
    if (cause == ERROR_ALREADY_EXISTS && (rc = check_is_not_planted(path, FILE_ATTRIBUTE_DIRECTORY, error)) == 0)
        rc = close_to_users(path, access, error);
    free(access);
    free(path);
    return rc;
}

int sea_check_service_file(const char *rest, struct sea_error *error)
{
    char *path = sea_host_path(rest);
    bool is_absent = GetFileAttributesA(path) == INVALID_FILE_ATTRIBUTES && GetLastError() == ERROR_FILE_NOT_FOUND;
    int rc = is_absent ? 0 : check_is_not_planted(path, 0, error);
    free(path);
    return rc;
}

int sea_os_check_file_name(const char *name, struct sea_error *error)
{
    static const char *const devices[] = { "con", "prn", "aux", "nul", "com[0-9]", "lpt[0-9]" };
    if (strchr(name, ':'))
        return sea_fail(error, "'%s' cannot name a file on Windows; leave out the colon", name);
    char *stem = sea_asprintf("%.*s", (int)strcspn(name, "."), name);
    sea_program_name_fold(stem);
    bool is_device = false;
    for (size_t i = 0; i < SEA_COUNT(devices); i++)
        is_device |= fnmatch(devices[i], stem, 0) == 0;
    free(stem);
    return is_device ? sea_fail(error, "'%s' is a device on Windows; choose another name", name) : 0;
}

bool sea_os_is_same_file_name(const char *first, const char *second)
{
    return _stricmp(first, second) == 0;
}

static PSECURITY_DESCRIPTOR describe_session(uint32_t owner)
{
    const char *own = sea_sid_text_of(sea_os_own_uid()), *reader = sea_sid_text_of(owner);
    const char *group = sea_privileged_group_text();
    char *text = sea_asprintf("D:P(A;;FA;;;SY)(A;;FA;;;BA)(A;;FA;;;%s)(A;;FR;;;%s)(A;;FR;;;%s)", own,
                              reader ? reader : own, group ? group : own);
    PSECURITY_DESCRIPTOR descriptor = sea_parse_access(text);
    free(text);
    return descriptor;
}

int sea_os_share_session(const char *path, uint32_t owner, struct sea_error *error)
{
    static const char *const suffixes[] = { "", "-wal", "-shm" };
    PSECURITY_DESCRIPTOR descriptor = describe_session(owner);
    int rc = descriptor ? 0 : sea_fail(error, "cannot let you read %s: %s", path, sea_cause_text(GetLastError()));
    for (size_t i = 0; rc == 0 && i < SEA_COUNT(suffixes); i++) {
        char *each = sea_asprintf("%s%s", path, suffixes[i]);
        if (!SetFileSecurityA(each, DACL_SECURITY_INFORMATION, descriptor) && GetLastError() != ERROR_FILE_NOT_FOUND &&
            owner != sea_os_own_uid())
            rc = sea_fail(error, "cannot let you read %s: %s; the daemon's folder needs a file system with ACLs", each,
                          sea_cause_text(GetLastError()));
        free(each);
    }
    LocalFree(descriptor);
    return rc;
}
