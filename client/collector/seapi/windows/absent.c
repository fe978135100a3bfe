/* SEAPI's commands that need a helper or ftrace, which Windows does not have. */
#include "client/collector/mirror/ftrace.h"
#include "client/collector/seapi/seapi.h"

void sea_seapi_change_settings(bool is_folder, const char *text, size_t length)
{
    (void)is_folder, (void)text, (void)length;
    sea_os_debug("__sea_set_folder and __sea_set_ring do nothing on Windows", 0);
}

void sea_ftrace_write_clock(void)
{
}
