/* A handle keeps a process's exit code. */
#include "daemon/session/exit_notices.h"

struct sea_exit_notices *sea_exit_notices_open(void)
{
    return NULL;
}

void sea_exit_notices_close(struct sea_exit_notices *notices)
{
    (void)notices;
}

void sea_exit_notices_read(struct sea_exit_notices *notices)
{
    (void)notices;
}

enum sea_exit_status sea_exit_notices_find(const struct sea_exit_notices *notices, int32_t pid, const char **cause)
{
    (void)notices, (void)pid, (void)cause;
    return SEA_EXIT_UNKNOWN;
}
