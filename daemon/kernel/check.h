/* check.h: whether the kernel has the events that a session asks for, without starting to trace. */
#pragma once

#include "base/error.h"
#include "proto/control.h"

/* Where this user may not list the kernel's events, only the form of their names is checked. */
int sea_kernel_check_options(const Sea__Ctl__Start *options, struct sea_error *error);
