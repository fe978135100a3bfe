/* systemd.h: libsystemd, or in a build without it, what its calls answer when systemd has not started the daemon. */
#pragma once

#ifdef SEA_WITHOUT_SYSTEMD
#define SD_LISTEN_FDS_START 3
#define sd_listen_fds(unset) 0
#define sd_is_fifo(fd, path) 0
#define sd_watchdog_enabled(unset, timeout_us) (*(timeout_us) = 0)
#define sd_notify(unset, state) ((void)0)
#else
#include <systemd/sd-daemon.h>
#endif
