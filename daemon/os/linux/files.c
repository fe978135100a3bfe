/* Who owns and who may read a file. */
#include "daemon/os/linux/files.h"

#include "base/memory.h"
#include "base/os.h"
#include "daemon/os/os.h"

#include <errno.h>
#include <grp.h>
#include <inttypes.h>
#include <string.h>
#include <sys/acl.h>
#include <unistd.h>

uint32_t sea_os_own_uid(void)
{
    return geteuid();
}

int64_t sea_os_privileged_group(void)
{
    static bool is_known;
    static int64_t id;
    if (!is_known) {
        const struct group *group = getgrnam("seatrace");
        id = group ? (int64_t)group->gr_gid : -1;
        is_known = true;
    }
    return id;
}

int sea_os_make_state_dir(const char *path, struct sea_error *error)
{
    return sea_make_folders(path, 0711, error);
}

int sea_os_check_file_name(const char *name, struct sea_error *error)
{
    (void)name, (void)error;
    return 0;
}

bool sea_os_is_same_file_name(const char *first, const char *second)
{
    return strcmp(first, second) == 0;
}

int sea_os_share_session(const char *path, uint32_t owner, struct sea_error *error)
{
    static const char *const suffixes[] = { "", "-wal", "-shm" };
    int64_t group = sea_os_privileged_group();
    char *for_group = group < 0 ? sea_strdup("") : sea_asprintf("g:%" PRId64 ":r--,", group);
    char *text = sea_asprintf("u::rw-,u:%u:r--,g::---,%sm::r--,o::---", owner, for_group);
    acl_t access = acl_from_text(text);
    int rc = 0;
    for (size_t i = 0; rc == 0 && i < SEA_COUNT(suffixes); i++) {
        char *each = sea_asprintf("%s%s", path, suffixes[i]);
        if (acl_set_file(each, ACL_TYPE_ACCESS, access) < 0 && errno != ENOENT && owner != geteuid() && owner != 0)
            rc = sea_fail(error, "cannot let you read %s: %s; the daemon's folder needs a file system with ACLs", each,
                          strerror(errno));
        free(each);
    }
    acl_free(access);
    free(text);
    free(for_group);
    return rc;
}
