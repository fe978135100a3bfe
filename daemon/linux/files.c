/* Who owns and who may read a file. */
#include "daemon/os.h"

#include "base/memory.h"
#include "base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <inttypes.h>
#include <string.h>
#include <sys/acl.h>
#include <sys/stat.h>
#include <unistd.h>

bool sea_os_file_id(int fd, struct sea_file_id *id)
{
    struct statx status;
    if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_BASIC_STATS, &status) < 0 || !S_ISREG(status.stx_mode))
        return false;
    *id = (struct sea_file_id){ (uint64_t)status.stx_dev_major << 32 | status.stx_dev_minor, status.stx_ino,
                                (uint64_t)status.stx_ctime.tv_sec * SEA_NS_PER_SECOND + status.stx_ctime.tv_nsec };
    return true;
}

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
