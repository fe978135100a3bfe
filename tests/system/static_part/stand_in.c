/* Does for the tests what ITT's static part does: it loads the collector and has it fill in the function pointers.
 * calls.h lists them, as read from the real one. */
#include "client/collector/itt/abi.h"

#include <dlfcn.h>
#include <stdlib.h>

#if __has_include("calls.h")
#define CALL(pointer, name) void *__itt_##pointer##_ptr__3_0;
#include "calls.h"
#undef CALL

#define CALL(pointer, name) { "__itt_" #name, &__itt_##pointer##_ptr__3_0, .group = 1 },
static struct itt_api_entry entries[] = {
#include "calls.h"
    { 0 },
};

__attribute__((constructor)) static void load_collector(void)
{
    static struct itt_global global = { .api_list = entries };
    void *collector = dlopen(getenv(sizeof(void *) == 8 ? "INTEL_LIBITTNOTIFY64" : "INTEL_LIBITTNOTIFY32"), RTLD_LAZY);
    __typeof__(__itt_api_init) *initialize = dlsym(collector, "__itt_api_init");
    initialize(&global, -1);
}
#endif
