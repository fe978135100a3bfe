#include "client/seactl/recording/private_daemon.h"

#include "base/memory.h"
#include "client/seactl/os/os.h"
#include "client/seactl/sessions/control.h"

int sea_private_daemon_start(struct sea_private_daemon *daemon, const char *parent, struct sea_error *error)
{
    if (!(daemon->state_dir = sea_make_temporary_folder(parent, error)) ||
        !(daemon->socket_path = sea_os_private_socket(&daemon->socket_dir, error)))
        return -1;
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
