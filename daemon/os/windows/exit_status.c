#include "daemon/os/exit_status.h"

#include "proto/windows/pipe.h"

#include <stdio.h>

/* An exception that nothing handles becomes the exit code. Programs' own negative codes have the customer bit. */
static bool is_exception(DWORD code)
{
    enum { SEVERITY_SHIFT = 28, SYSTEM_ERROR = 0xc };
    const DWORD uncaught_cxx = 0xe06d7363;
    return code >> SEVERITY_SHIFT == SYSTEM_ERROR || code == STATUS_BREAKPOINT || code == uncaught_cxx;
}

enum sea_exit_status sea_peer_exit_status(const struct sea_peer *peer, const char **cause)
{
    DWORD code;
    if (sea_peer_is_alive(peer))
        return SEA_EXIT_NOT_YET;
    if (peer->exit_fd < 0 || !GetExitCodeProcess(sea_handle_of(peer->exit_fd), &code))
        return SEA_EXIT_UNKNOWN;
    return sea_exit_status_of((int)code, cause);
}

enum sea_exit_status sea_exit_status_of(int status, const char **cause)
{
    static char text[32];
    DWORD code = (DWORD)status;
    if (!is_exception(code)) /* any other but 0 may be the program's own, or that of whoever terminated it */
        return code ? SEA_EXIT_UNKNOWN : SEA_EXIT_ORDERLY;
    if (code == STATUS_CONTROL_C_EXIT)
        return SEA_EXIT_ORDERLY;
    snprintf(text, sizeof(text), "exception 0x%08lx", code);
    *cause = text;
    return SEA_EXIT_CRASHED;
}
