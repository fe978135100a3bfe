/* ranges.h: for interfaces whose pop names nothing. Each domain has a stack of its own on each thread. */
#pragma once

#include "client/adapters/common/adapter.h"

/* Both return the range's depth in its domain, from 0. A pop without a push gives -1. */
int sea_push_range(const void *domain, sea_handle name);
int sea_pop_range(const void *domain);
