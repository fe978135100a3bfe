#include "client/seactl/output/terminal.h"

#include <windows.h>

/* isatty() would take NUL for one. */
bool sea_output_is_terminal(void)
{
    return GetConsoleMode(GetStdHandle(STD_OUTPUT_HANDLE), &(DWORD){ 0 });
}

size_t sea_os_terminal_columns(void)
{
    CONSOLE_SCREEN_BUFFER_INFO screen;
    if (!GetConsoleScreenBufferInfo(GetStdHandle(STD_OUTPUT_HANDLE), &screen))
        return 0;
    int columns = screen.srWindow.Right - screen.srWindow.Left + 1;
    return (size_t)columns;
}
