/* A library with a static part of its own, which goes when the library is unloaded. */
#include <ittnotify.h>

__attribute__((constructor)) static void work(void)
{
    __itt_domain *domain = __itt_domain_create("plugin");
    __itt_task_begin(domain, __itt_null, __itt_null, __itt_string_handle_create("in plugin"));
    __itt_task_end(domain);
}
