#include "client/adapters/common/next.h"

#include "client/adapters/common/adapter.h"

#include <dlfcn.h>
#include <link.h>

void *sea_find_beside(const char *name, const void *address)
{
    Dl_info place, found, own;
    void *library = dladdr(address, &place) ? dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *symbol = library ? dlsym(library, name) : NULL;
    if (library)
        dlclose(library);
    dlerror();
    bool is_own =
        symbol && dladdr(symbol, &found) && dladdr((void *)sea_find_beside, &own) && found.dli_fbase == own.dli_fbase;
    return is_own ? NULL : symbol;
}

struct search {
    size_t skipped;
    const void *address;
};

static int take_library(struct dl_phdr_info *library, size_t size, void *context)
{
    (void)size;
    struct search *search = context;
    search->address = library->dlpi_phdr;
    return search->skipped-- == 0;
}

static bool was_loaded_before(const void *first, const void *second)
{
    Dl_info place;
    struct link_map *earlier = NULL, *later = NULL;
    dladdr1(first, &place, (void **)&earlier, RTLD_DL_LINKMAP);
    dladdr1(second, &place, (void **)&later, RTLD_DL_LINKMAP);
    while (later && later != earlier)
        later = later->l_prev;
    return later;
}

void *sea_find_next(const char *name, const void *caller)
{
    /* A library stays bound to its own copy of a runtime, even if another is made global later. */
    void *symbol = dlsym(RTLD_NEXT, name);
    void *beside = symbol && was_loaded_before(symbol, caller) ? NULL : sea_find_beside(name, caller);
    symbol = beside ? beside : symbol;
    /* A tail call hides its caller. dlopen() may deadlock within dl_iterate_phdr(), hence a walk for each library. */
    for (size_t i = 0; !symbol; i++) {
        struct search search = { i };
        if (!dl_iterate_phdr(take_library, &search))
            break;
        symbol = sea_find_beside(name, search.address);
    }
    return symbol;
}

void sea_fail_to_find(const char *name)
{
    sea_adapter_say("it calls %s, which none of its libraries has", name);
    _exit(127);
}
