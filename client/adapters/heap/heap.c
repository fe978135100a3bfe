/* libseatrace-heap.so: preloaded into an unmodified program, it reports the C allocator. */
#include "client/adapters/heap/heap.h"

#include <dlfcn.h>
#include <malloc.h>
#include <stdlib.h>

#define ALLOCATORS(X) X(malloc) X(calloc) X(realloc) X(free) X(memalign) X(aligned_alloc) X(posix_memalign) X(valloc)

#define AS_POINTER(function) __typeof__(function) *function;
#define AS_HANDLE(function) sea_handle function;

/* The allocator that the program would have had, which need not be libc's. */
static struct {
    ALLOCATORS(AS_POINTER)
} next;
static struct {
    ALLOCATORS(AS_HANDLE)
} handles;

SEA_THREAD_LOCAL struct sea_heap_thread sea_heap_thread;
bool sea_heap_reports;
static bool is_resolving;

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

static void on_sanitized_block(const void *block, size_t size, bool is_new)
{
    if (sea_heap_thread.is_inside)
        return;
    sea_heap_thread.is_inside = true;
    sea_heap_step(is_new ? SEA_BLOCK_ALLOCATED : SEA_BLOCK_FREEING, is_new ? handles.malloc : handles.free, block,
                  size);
    sea_heap_thread.is_inside = false;
}

static void on_sanitized_malloc(const void *block, size_t size)
{
    on_sanitized_block(block, size, true);
}

static void on_sanitized_free(const void *block)
{
    on_sanitized_block(block, 0, false);
}

/* A sanitizer has an allocator of its own, often within the program, and hooks to watch it. */
__attribute__((constructor)) static void start(void)
{
#define NAME(function) handles.function = sea_handle_of_name("heap", #function);
    ALLOCATORS(NAME)
    sea_heap_name_operators();
    int (*install_hooks)(void (*)(const void *, size_t), void (*)(const void *)) =
        (__typeof__(install_hooks))dlsym(RTLD_DEFAULT, "__sanitizer_install_malloc_and_free_hooks");
    bool has_allocator = dlsym(RTLD_DEFAULT, "__sanitizer_get_allocated_size"); /* UBSan has only the hooks */
    if (has_allocator && install_hooks && install_hooks(on_sanitized_malloc, on_sanitized_free))
        return;
    sea_heap_tell_of_missed();
    sea_heap_reports = handles.free;
}

#define ALLOCATE(function, size, ...) \
    if (!resolve()) \
        return NULL; \
    bool entered = sea_heap_enter(); \
    return sea_heap_leave(entered, handles.function, next.function(__VA_ARGS__), size)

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
    bool entered = sea_heap_enter();
    int error = next.posix_memalign(memptr, alignment, size);
    sea_heap_leave(entered, handles.posix_memalign, error ? NULL : *memptr, size);
    return error;
}

SEA_EXPORT void *realloc(void *ptr, size_t size)
{
    if (!resolve())
        return NULL;
    if (!sea_heap_enter())
        return next.realloc(ptr, size);
    if (!ptr)
        return sea_heap_leave(true, handles.realloc, next.realloc(ptr, size), size);
    sea_heap_step(SEA_BLOCK_MOVING, handles.realloc, ptr, size);
    void *result = next.realloc(ptr, size);
    if (result || !size) /* a size of 0 frees */
        sea_heap_step(SEA_BLOCK_MOVED, handles.realloc, result, size);
    else
        sea_heap_step(SEA_BLOCK_NOT_MOVED, handles.realloc, ptr, 0);
    sea_heap_leave(true, 0, NULL, 0);
    return result;
}

SEA_EXPORT void free(void *ptr)
{
    if (!ptr || !resolve())
        return;
    bool entered = sea_heap_enter();
    if (entered)
        sea_heap_step(SEA_BLOCK_FREEING, handles.free, ptr, 0);
    next.free(ptr);
    sea_heap_leave(entered, 0, NULL, 0);
}
