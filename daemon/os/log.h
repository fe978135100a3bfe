/* log.h: messages about the daemon's normal work, which a private daemon leaves out. sea_log() is for failures. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

extern bool sea_log_is_quiet;

#define sea_log_info(...) (sea_log_is_quiet ? (void)0 : sea_log(__VA_ARGS__))
