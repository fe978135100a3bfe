/* ITT's static part holds its mutex while it loads us, and a child that is forked before our handlers are registered
 * inherits that locked. The resolver of an exported indirect function is the first code that glibc's loader runs. It
 * comes before most symbols are looked up, which would make that time half as long again as for an empty library. */
#include "client/collector/itt/abi.h"

#include "client/collector/core/os.h"

/* Every event is in shared memory from the moment it is made, so there is nothing to flush. */
static void finish(struct itt_global *global)
{
    (void)global;
}

#if defined(__GLIBC__) && !defined(SEA_IS_STATIC) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
/* Cold code lies first, among the pages that the loader has read. */
__attribute__((used, cold)) static __typeof__(finish) *resolve(void)
{
    sea_os_watch_forks_early();
    return finish;
}

SEA_EXPORT void __itt_api_fini(struct itt_global *global) __attribute__((ifunc("resolve")));
__attribute__((used)) static __typeof__(finish) *const resolved_while_loading = __itt_api_fini;
#else
SEA_EXPORT void __itt_api_fini(struct itt_global *global) __attribute__((alias("finish")));
#endif
