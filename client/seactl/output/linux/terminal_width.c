#include "client/seactl/output/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

bool sea_output_is_terminal(void)
{
    return isatty(STDOUT_FILENO);
}

size_t sea_os_terminal_columns(void)
{
    struct winsize size;
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}
