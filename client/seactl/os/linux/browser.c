#include "client/seactl/os/os.h"

#include <uv.h>

static void on_browser_exit(uv_process_t *process, int64_t status, int signal)
{
    (void)process, (void)status, (void)signal;
}

void sea_os_open_browser(const char *address)
{
    static uv_process_t process;
    char *command[] = { "xdg-open", (char *)address, NULL };
    uv_process_options_t options = { on_browser_exit, *command, command, .flags = UV_PROCESS_DETACHED };
    int rc = uv_spawn(uv_default_loop(), &process, &options);
    if (rc < 0)
        sea_log("cannot run xdg-open: %s; open the address in a browser yourself", uv_strerror(rc));
}
