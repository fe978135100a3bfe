/* adapter.h: what our adapters share besides seatrace.h. */
#pragma once

#include "client/include/seatrace.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#define SEA_EXPORT __attribute__((visibility("default")))
/* Reaching such a variable never allocates. For a library that is loaded with the program. */
#define SEA_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))
#define SEA_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define SEA_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* One line on standard error, for what an adapter cannot trace. It leaves the program's streams alone. */
__attribute__((format(printf, 1, 2))) static inline void sea_adapter_say(const char *format, ...)
{
    char reason[400], line[512];
    int saved = errno;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof(reason), format, arguments);
    va_end(arguments);
    int length = snprintf(line, sizeof(line), "seatrace: %.64s: %s\n", program_invocation_short_name, reason);
    (void)!write(STDERR_FILENO, line, (size_t)length);
    errno = saved;
}
