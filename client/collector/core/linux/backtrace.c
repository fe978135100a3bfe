/* The calling thread's stack. Only glibc has backtrace(), so elsewhere the compiler's unwinder is linked in. */
#include "client/collector/core/os.h"

#include <errno.h>

#ifdef __GLIBC__
#include <execinfo.h>
#else
#include <link.h>
#include <unwind.h>

/* The start of glibc's struct dl_find_object. The unwinder reads only the last field. */
struct found_object {
    uint64_t flags;
    uintptr_t start, end, link_map, frame_index;
};

static int find_in(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    struct found_object *found = context;
    bool holds = false;
    found->frame_index = 0;
    for (int i = 0; i < module->dlpi_phnum; i++) {
        uintptr_t start = module->dlpi_addr + module->dlpi_phdr[i].p_vaddr;
        if (module->dlpi_phdr[i].p_type == PT_GNU_EH_FRAME)
            found->frame_index = start;
        holds |= module->dlpi_phdr[i].p_type == PT_LOAD && found->start - start < module->dlpi_phdr[i].p_memsz;
    }
    return holds;
}

/* musl-gcc links the unwinder of a compiler that was built for glibc, and that one calls this. */
__attribute__((weak)) SEA_EXPORT int _dl_find_object(void *address, struct found_object *found)
{
    found->start = (uintptr_t)address;
    return dl_iterate_phdr(find_in, found) && found->frame_index ? 0 : -1;
}

struct walk {
    void **frames;
    int count, capacity;
};

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *frame, void *context)
{
    struct walk *walk = context;
    void *address = (void *)_Unwind_GetIP(frame);
    if (!address || walk->count == walk->capacity)
        return _URC_END_OF_STACK;
    walk->frames[walk->count++] = address;
    return _URC_NO_REASON;
}

static int backtrace(void **frames, int capacity)
{
    struct walk walk = { frames, 0, capacity };
    /* The unwinder aborts where it cannot find its own frame, as in a static program without --eh-frame-hdr. */
    if (_Unwind_FindEnclosingFunction((char *)add_frame + 1))
        _Unwind_Backtrace(add_frame, &walk);
    return walk.count;
}
#endif

size_t sea_os_backtrace(void **frames, size_t capacity)
{
    int saved = errno;
    int count = backtrace(frames, (int)capacity);
    errno = saved;
    return (size_t)count;
}
