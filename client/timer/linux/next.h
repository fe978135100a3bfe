/* next.h: standing in for a function of libc. */
#pragma once

#include <dlfcn.h>

#define EXPORT __attribute__((visibility("default")))

/* The definition that the program would have had. Other libraries' constructors may call it before ours has run. */
#define NEXT(function) \
    ({ \
        static void *_Atomic next; \
        if (!next) \
            next = dlsym(RTLD_NEXT, #function); \
        (__typeof__(function) *)next; \
    })

/* For those that are looked up at the start, as dlsym() may be unsafe when they are called. */
#define DECLARE_NEXT(function) static __typeof__(function) *_Atomic next_##function;
#define FIND_NEXT(function) next_##function = NEXT(function);
#define EARLY(function) (next_##function ? next_##function : NEXT(function))
