#include "client/seactl/recording/private_daemon.h"

#include "base/memory.h"
#include "client/seactl/control.h"
#include "client/seactl/os.h"

#include <limits.h>
#include <sys/stat.h>
#include <uv.h>

enum { LONGEST_SOCKET_FOLDER = 76 }; /* ssh adds a long suffix to its socket's name */

char *sea_make_temporary_folder(const char *parent, struct sea_error *error)
{
    char usual[PATH_MAX] = "/tmp";
    uv_os_tmpdir(usual, &(size_t){ sizeof(usual) });
    char *pattern = sea_asprintf("%s/seatrace-XXXXXX", parent ? parent : usual), *path = NULL;
    uv_fs_t request;
    int rc = uv_fs_mkdtemp(NULL, &request, pattern, NULL);
    if (rc == 0)
        path = realpath(request.path, NULL);
    if (!path)
        sea_error_set(error, "cannot make a folder in %s: %s; %s a local folder that you may write",
                      parent ? parent : usual, uv_strerror(rc), parent ? "choose" : "set TMPDIR to");
    uv_fs_req_cleanup(&request);
    free(pattern);
    return path;
}

char *sea_make_socket_folder(struct sea_error *error)
{
    char *folder = sea_make_temporary_folder(NULL, error);
    if (!folder || strlen(folder) <= LONGEST_SOCKET_FOLDER)
        return folder;
    sea_os_remove_folder(folder);
    free(folder);
    return sea_make_temporary_folder("/tmp", error);
}

int sea_private_daemon_start(struct sea_private_daemon *daemon, const char *parent, struct sea_error *error)
{
    if (!(daemon->state_dir = sea_make_temporary_folder(parent, error)) ||
        !(daemon->socket_dir = sea_make_socket_folder(error)))
        return -1;
    chmod(daemon->socket_dir, 0711); /* the command's children may run as another user */
    daemon->socket_path = sea_asprintf("%s/socket", daemon->socket_dir);
    sea_use_socket(daemon->socket_path);
    return sea_os_start_daemon(daemon->socket_path, daemon->state_dir, &daemon->pid, error);
}

void sea_private_daemon_stop(struct sea_private_daemon *daemon)
{
    if (daemon->pid > 0)
        sea_os_stop_daemon(daemon->pid);
    daemon->pid = 0;
}

void sea_private_daemon_release(struct sea_private_daemon *daemon, bool keeps_sessions)
{
    sea_private_daemon_stop(daemon);
    if (daemon->state_dir && !keeps_sessions)
        sea_os_remove_folder(daemon->state_dir);
    if (daemon->socket_dir)
        sea_os_remove_folder(daemon->socket_dir);
    free(daemon->state_dir);
    free(daemon->socket_dir);
    free(daemon->socket_path);
    *daemon = (struct sea_private_daemon){ 0 };
}
