/* source.h: samples of CPU time and of blocked threads, and thread states where ftrace does not give them. */
#pragma once

#include "daemon/session/source.h"

extern const struct sea_source_ops sea_sampling_source_ops;
