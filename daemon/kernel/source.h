/* source.h: the kernel's events as a source of sessions: ftrace on Linux, and ETW on Windows. */
#pragma once

#include "daemon/session/source.h"

extern const struct sea_source_ops sea_kernel_source_ops;
