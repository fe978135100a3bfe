/* libseatrace-heap.so: preloaded into an unmodified program, it reports the C allocator through ITT's heap calls. */
#include "client/collector/core/os.h"
#include "client/collector/itt/abi.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

#define ALLOCATORS(X) X(malloc) X(calloc) X(realloc) X(free) X(memalign) X(aligned_alloc) X(posix_memalign) X(valloc)

#define AS_POINTER(function) __typeof__(function) *function;
#define AS_HANDLE(function) void *function;

/* The allocator that the program would have had, which need not be libc's. */
static struct {
    ALLOCATORS(AS_POINTER)
} next;
static struct {
    ALLOCATORS(AS_HANDLE)
} handles;

static struct {
    void *(*create)(const char *name, const char *domain);
    void (*allocated)(void *function, void **block, size_t size, int initialized);
    void (*freeing)(void *function, void *block);
    void (*moving)(void *function, void *block, size_t size, int initialized);
    void (*moved)(void *function, void *block, void **result, size_t size, int initialized);
} itt;

static bool is_bound, is_resolving;

/* One allocator may be built on another, and the collector's unwinder allocates. Neither is the program's doing. */
static _Thread_local bool is_inside __attribute__((tls_model("initial-exec")));

/* False while dlsym() itself is allocating, which copes with a refusal. */
static bool resolve(void)
{
    if (next.free)
        return true;
    if (is_resolving)
        return false;
    is_resolving = true;
    __typeof__(next) found;
#define FIND(function) found.function = (__typeof__(found.function))dlsym(RTLD_NEXT, #function);
    ALLOCATORS(FIND)
    next = found;
    return true;
}

/* We are our own static part. */
__attribute__((constructor)) static void bind_collector(void)
{
    struct itt_api_entry entries[] = {
        { "__itt_heap_function_create", (void **)&itt.create, NULL, NULL, 1 },
        { "__itt_heap_allocate_end", (void **)&itt.allocated, NULL, NULL, 1 },
        { "__itt_heap_free_begin", (void **)&itt.freeing, NULL, NULL, 1 },
        { "__itt_heap_reallocate_begin", (void **)&itt.moving, NULL, NULL, 1 },
        { "__itt_heap_reallocate_end", (void **)&itt.moved, NULL, NULL, 1 },
        { 0 },
    };
    __itt_api_init(&(struct itt_global){ .api_list = entries }, 1);
    if (!itt.create)
        return;
#define CREATE(function) handles.function = itt.create(#function, "heap");
    ALLOCATORS(CREATE)
    is_bound = true;
}

SEA_INLINE bool enter(void)
{
    if (!is_bound || is_inside)
        return false;
    is_inside = true;
    return true;
}

SEA_INLINE void *leave(bool entered, void *function, void *block, size_t size)
{
    if (entered) {
        itt.allocated(function, &block, size, 0);
        is_inside = false;
    }
    return block;
}

#define ALLOCATE(function, size, ...) \
    if (!resolve()) \
        return NULL; \
    bool entered = enter(); \
    return leave(entered, handles.function, next.function(__VA_ARGS__), size)

SEA_EXPORT void *malloc(size_t size)
{
    ALLOCATE(malloc, size, size);
}

SEA_EXPORT void *calloc(size_t nmemb, size_t size)
{
    ALLOCATE(calloc, nmemb * size, nmemb, size);
}

SEA_EXPORT void *memalign(size_t alignment, size_t size)
{
    ALLOCATE(memalign, size, alignment, size);
}

SEA_EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
    ALLOCATE(aligned_alloc, size, alignment, size);
}

SEA_EXPORT void *valloc(size_t size)
{
    ALLOCATE(valloc, size, size);
}

SEA_EXPORT int posix_memalign(void **memptr, size_t alignment, size_t size)
{
    if (!resolve())
        return ENOMEM;
    bool entered = enter();
    int error = next.posix_memalign(memptr, alignment, size);
    leave(entered, handles.posix_memalign, error ? NULL : *memptr, size);
    return error;
}

SEA_EXPORT void *realloc(void *ptr, size_t size)
{
    if (!resolve())
        return NULL;
    if (!enter())
        return next.realloc(ptr, size);
    itt.moving(handles.realloc, ptr, size, 0);
    void *result = next.realloc(ptr, size);
    itt.moved(handles.realloc, ptr, &result, size, 0);
    is_inside = false;
    return result;
}

SEA_EXPORT void free(void *ptr)
{
    if (!ptr || !resolve())
        return;
    bool entered = enter();
    if (entered)
        itt.freeing(handles.free, ptr);
    next.free(ptr);
    if (entered)
        is_inside = false;
}
