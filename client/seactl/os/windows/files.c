#include "client/seactl/os/os.h"

#include "base/memory.h"
#include "base/os.h"

#include <errno.h>
#include <uv.h>

enum { PATTERN_LETTERS = 6, MOST_TRIES = 100, PATH_BYTES = 4096 };

/* The file has the access list of its folder, whatever the one that it replaces had. */
int sea_os_create_unique(char *pattern, const struct stat *replaced)
{
    (void)replaced;
    for (int tries = 1;; tries++) {
        uint32_t number = 0;
        uv_random(NULL, NULL, &number, sizeof(number), 0, NULL);
        sprintf(pattern + strlen(pattern) - PATTERN_LETTERS, "%0*x", PATTERN_LETTERS, number >> 8);
        int fd = open(pattern, O_WRONLY | O_CREAT | O_EXCL);
        if (fd >= 0 || errno != EEXIST || tries == MOST_TRIES)
            return fd;
    }
}

/* Windows has no signals for these: the write just fails. */
void sea_os_outlive_size_limit(void)
{
}

void sea_os_outlive_readers(void)
{
}

/* Not of a pipe, whose server would take the look for a client. */
static bool identify(const char *path, uv_stat_t *identity)
{
    struct stat status;
    if (stat(path, &status) < 0 || S_ISFIFO(status.st_mode))
        return false;
    uv_fs_t request;
    int rc = uv_fs_stat(NULL, &request, path, NULL);
    *identity = request.statbuf;
    uv_fs_req_cleanup(&request);
    return rc == 0;
}

bool sea_is_same_file(const char *path, const char *other)
{
    uv_stat_t first, second;
    return identify(path, &first) && identify(other, &second) && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

/* unlink() takes files, and links and junctions without following them. */
void sea_os_remove_folder(const char *path)
{
    if (unlink(path) == 0)
        return;
    uv_fs_t listing;
    uv_dirent_t entry;
    bool is_listed = uv_fs_scandir(NULL, &listing, path, 0, NULL) >= 0;
    while (is_listed && uv_fs_scandir_next(&listing, &entry) == 0) {
        char *inner = sea_asprintf("%s\\%s", path, entry.name);
        if (entry.type == UV_DIRENT_DIR)
            sea_os_remove_folder(inner);
        else
            unlink(inner);
        free(inner);
    }
    uv_fs_req_cleanup(&listing);
    remove(path);
}

static bool is_ascii(const char *text)
{
    while (*text > 0)
        text++;
    return !*text;
}

/* ITT reads its variables in the program's code page, which may lack any other letter. The folder's short name is
 * ASCII. The file keeps its own, by which it is recognised. */
char *sea_os_path_for_itt(char *path)
{
    static bool has_warned;
    if (!path || is_ascii(path))
        return path;
    char *folder = strndup(path, (size_t)(sea_file_name(path) - path)), short_name[PATH_BYTES] = "";
    if (GetShortPathNameA(folder, short_name, sizeof(short_name)) && *short_name && is_ascii(short_name)) {
        char *shortened = sea_asprintf("%s%s", short_name, sea_file_name(path));
        free(path);
        path = shortened;
    } else if (!has_warned) {
        has_warned = true;
        sea_log("a program whose code page lacks a letter of %s cannot load the collector; if nothing is recorded, "
                "unpack Seatrace where the path is ASCII",
                folder);
    }
    free(folder);
    return path;
}
