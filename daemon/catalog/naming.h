/* naming.h: which names a session may have. */
#pragma once

#include "base/error.h"

int sea_check_session_name(const char *name, struct sea_error *error);
