/* libseatrace-functions.so: preloaded, it takes the calls that -finstrument-functions makes, in place of glibc. */
#include "client/adapters/functions/frames.h"

/* Something that we did not see has left the calls within, or has switched stacks. */
void sea_leave_outer(const struct sea_function *function)
{
    for (struct sea_call *call = sea_calls.top; call != sea_calls.bottom; call--) {
        if (call->callee == &function->callee) {
            sea_call_end_outer(call);
            return;
        }
    }
}

/* One instruction cannot have two calls open in one frame, so a jump has left the first. */
void sea_end_repeated_call(uintptr_t stack_pointer, uint32_t site)
{
    struct sea_call *call = sea_calls.top;
    while (call->key == stack_pointer && call->site != site)
        call--;
    while (call->key == stack_pointer)
        sea_call_end();
}

// NOLINTBEGIN(bugprone-reserved-identifier)
SEA_EXPORT void __cyg_profile_func_enter(void *function, void *caller)
{
    (void)caller;
    sea_enter_function(sea_function_at(function), (uintptr_t)__builtin_dwarf_cfa(),
                       (uint32_t)(uintptr_t)__builtin_return_address(0));
}

SEA_EXPORT void __cyg_profile_func_exit(void *function, void *caller)
{
    (void)caller;
    sea_leave_function(sea_known_function(function));
}
// NOLINTEND(bugprone-reserved-identifier)
