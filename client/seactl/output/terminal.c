#include "client/seactl/output/terminal.h"

#include <stdint.h>
#include <stdlib.h>

size_t sea_output_columns(void)
{
    const char *variable = getenv("COLUMNS");
    long columns = variable ? strtol(variable, NULL, 10) : 0;
    return columns > 0 && columns <= UINT16_MAX ? (size_t)columns : sea_os_terminal_columns();
}
