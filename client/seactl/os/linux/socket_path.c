#include "client/seactl/os/linux/socket_path.h"
#include "base/memory.h"
#include "client/seactl/os/os.h"

#include <limits.h>
#include <sys/stat.h>
#include <uv.h>

enum { LONGEST_SOCKET_FOLDER = 76 }; /* ssh adds a long suffix to its socket's name */

const char sea_os_system_socket[] = "/run/seatrace/socket";

char *sea_make_socket_folder(struct sea_error *error)
{
    char *folder = sea_make_temporary_folder(NULL, error);
    if (!folder || strlen(folder) <= LONGEST_SOCKET_FOLDER)
        return folder;
    sea_os_remove_folder(folder);
    free(folder);
    return sea_make_temporary_folder("/tmp", error);
}

char *sea_os_private_socket(char **folder, struct sea_error *error)
{
    if (!(*folder = sea_make_socket_folder(error)))
        return NULL;
    chmod(*folder, 0711); /* the command's children may run as another user */
    return sea_asprintf("%s/socket", *folder);
}

char *sea_os_absolute_socket(const char *path)
{
    char folder[PATH_MAX];
    return *path != '/' && uv_cwd(folder, &(size_t){ sizeof(folder) }) == 0 ? sea_asprintf("%s/%s", folder, path)
                                                                            : sea_strdup(path);
}
