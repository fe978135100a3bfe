#include "client/seactl/report/terminal.h"

#include <stdint.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

bool sea_output_is_terminal(void)
{
    return isatty(STDOUT_FILENO);
}

size_t sea_output_columns(void)
{
    const char *variable = getenv("COLUMNS");
    long columns = variable ? strtol(variable, NULL, 10) : 0;
    if (columns > 0 && columns <= UINT16_MAX)
        return (size_t)columns;
    struct winsize size;
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}
