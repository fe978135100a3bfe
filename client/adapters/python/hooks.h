/* hooks.h: the two ways in which an interpreter reports its calls. Each sets an exception if it cannot start. */
#pragma once

#include <stdbool.h>

/* From 3.12 on. */
bool sea_py_start_monitoring(void);
/* On 3.11. */
bool sea_py_start_profiling(void);
