#include "daemon/os/log.h"

bool sea_log_is_quiet;
