#include "client/seactl/os/os.h"

#include <windows.h>

#include <shellapi.h>

enum { LAST_SHELL_ERROR = 32 };

void sea_os_open_browser(const char *address)
{
    if ((INT_PTR)ShellExecuteA(NULL, "open", address, NULL, NULL, SW_SHOWNORMAL) <= LAST_SHELL_ERROR)
        sea_log("cannot start a browser; open the address in one yourself");
}
