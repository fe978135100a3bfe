/* selection.h: from the words of --kernel to the tracepoints that they mean. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>

struct sea_choice {
    const char *name; /* SYSTEM:EVENT */
    bool is_stored;   /* as a kernel_event; the others only make thread states */
};

/* `available` is an stb_ds array of the kernel's names, from which the choices borrow. They are appended to `chosen`.
 */
int sea_select_events(char *const *words, size_t count, char *const *available, struct sea_choice **chosen,
                      struct sea_error *error);
/* Checks only what does not depend on the kernel's names. */
int sea_check_event_words(char *const *words, size_t count, struct sea_error *error);
