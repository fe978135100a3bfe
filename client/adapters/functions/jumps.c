/* longjmp(), and with Clang an exception, leave functions without a word. Their calls end where the jump lands. */
#undef _FORTIFY_SOURCE /* it renames longjmp() */
#include "client/adapters/common/calls.h"

#include <dlfcn.h>
#include <setjmp.h>
#include <stdlib.h>

static void land_at(uintptr_t stack_pointer)
{
    while (sea_calls.top != sea_calls.bottom && sea_calls.top->key && sea_calls.top->key < stack_pointer)
        sea_call_end();
}

/* glibc hides the pointer that it saves, by an exclusive or with a secret and on x86-64 by a rotation. */
static uintptr_t hidden_stack_pointer(const struct __jmp_buf_tag *target)
{
#if defined(__x86_64__)
    uint64_t word = (uint64_t)target->__jmpbuf[6];
    return word >> 17 | word << 47;
#elif defined(__aarch64__)
    return target->__jmpbuf[13];
#else
    return (void)target, 0;
#endif
}

__attribute__((noinline)) static uintptr_t callers_stack_pointer(void)
{
    __asm__ volatile("");
    return (uintptr_t)__builtin_dwarf_cfa();
}

/* A setjmp() of our own gives the secret away. */
__attribute__((noinline)) static uintptr_t stack_pointer_of(const struct __jmp_buf_tag *target)
{
    jmp_buf here;
    _setjmp(here);
    return hidden_stack_pointer(target)
               ? hidden_stack_pointer(target) ^ hidden_stack_pointer(here) ^ callers_stack_pointer()
               : 0;
}

/* Found at once, as a signal handler may be the first to jump. */
#define JUMP(name) \
    static void (*next_##name)(struct __jmp_buf_tag *, int); \
    __attribute__((constructor)) static void find_##name(void) \
    { \
        next_##name = dlsym(RTLD_NEXT, #name); \
    } \
    SEA_EXPORT void name(jmp_buf target, int value) \
    { \
        if (!next_##name) \
            find_##name(); \
        land_at(stack_pointer_of(target)); \
        next_##name(target, value); \
        abort(); \
    }

// NOLINTBEGIN(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)
JUMP(longjmp)
JUMP(_longjmp)
JUMP(siglongjmp)
JUMP(__longjmp_chk)

typedef void *catcher(void *exception);

/* A C program may load its C++ library privately, where RTLD_NEXT does not look. */
static catcher *private_catcher(const void *caller)
{
    Dl_info module;
    void *scope = dladdr(caller, &module) ? dlopen(module.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    catcher *found = scope ? dlsym(scope, "__cxa_begin_catch") : NULL;
    if (scope)
        dlclose(scope);
    if (!found &&
        (scope = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_NOLOAD))) /* a library that does not name its own */
        found = dlsym(scope, "__cxa_begin_catch");
    return found;
}

SEA_EXPORT void *__cxa_begin_catch(void *exception)
{
    static catcher *_Atomic global;
    land_at((uintptr_t)__builtin_dwarf_cfa());
    catcher *next = global;
    if (!next)
        global = next = dlsym(RTLD_NEXT, "__cxa_begin_catch");
    return (next ? next : private_catcher(__builtin_return_address(0)))(exception);
}
// NOLINTEND(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)
