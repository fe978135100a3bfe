/* confine.h: giving up what a helper does not need, before it parses a stranger's file. */
#pragma once

#include <stdbool.h>

bool sea_confine_self(void);
