/* source.h: traced processes as a source of every session. Its context is the daemon's struct sea_producers. */
#pragma once

#include "daemon/session/source.h"

extern const struct sea_source_ops sea_producer_source_ops;
