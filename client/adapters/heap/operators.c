/* C++'s operator new and delete, which jemalloc, tcmalloc and mimalloc define without calling malloc(). */
#include "client/adapters/heap/heap.h"

#include <dlfcn.h>
#include <malloc.h>
#include <stdlib.h>

/* Each takes up to three words, so one signature passes on the arguments of any. */
typedef void *operator_function(uintptr_t first, uintptr_t second, uintptr_t third);

static sea_handle new_handle, delete_handle;

void sea_heap_name_operators(void)
{
    new_handle = sea_handle_of_name("heap", "operator new");
    delete_handle = sea_handle_of_name("heap", "operator delete");
}

struct operator_slot {
    const char *symbol;
    operator_function *_Atomic next;
};

/* A C program may load its C++ library privately, where RTLD_NEXT does not look. The operators are then malloc() and
 * free(), as that library's own are. This is decided once, so that every block goes back to where it came from. */
static operator_function *next_of(struct operator_slot *slot)
{
    static _Atomic enum { UNDECIDED, GLOBAL, PRIVATE } library;
    if (SEA_LIKELY(slot->next) || library == PRIVATE)
        return slot->next;
    slot->next = (operator_function *)dlsym(RTLD_NEXT, slot->symbol);
    if (!slot->next)
        dlerror();
    if (library == UNDECIDED)
        library = slot->next ? GLOBAL : PRIVATE;
    return slot->next;
}

/* Only the caller's C++ library can call the new-handler and throw. */
static void *allocate_plainly(const char *symbol, const uintptr_t words[3], const void *caller)
{
    size_t bytes = words[0] ? words[0] : 1;
    void *block = strstr(symbol, "align_val_t") ? memalign(words[1], bytes) : malloc(bytes);
    Dl_info module;
    void *scope = !block && dladdr(caller, &module) ? dlopen(module.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (!block && !scope)
        scope = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_NOLOAD);
    operator_function *real = scope ? (operator_function *)dlsym(scope, symbol) : NULL;
    if (scope)
        dlclose(scope);
    return real ? real(words[0], words[1], words[2]) : block;
}

/* An exception may pass through, so nothing is left to undo. An operator that calls malloc() has been reported there.
 */
static void *allocate(struct operator_slot *slot, const uintptr_t words[3], const void *caller)
{
    operator_function *next = next_of(slot);
    sea_heap_thread.last_allocated = NULL;
    void *block = next ? next(words[0], words[1], words[2]) : allocate_plainly(slot->symbol, words, caller);
    return sea_heap_leave(block != sea_heap_thread.last_allocated && sea_heap_enter(), new_handle, block, words[0]);
}

static void release(struct operator_slot *slot, void *block, uintptr_t second, uintptr_t third)
{
    operator_function *next = next_of(slot);
    bool entered = block && sea_heap_enter();
    if (entered)
        sea_heap_step(SEA_BLOCK_FREEING, delete_handle, block, 0);
    if (next)
        next((uintptr_t)block, second, third);
    else
        free(block);
    sea_heap_leave(entered, 0, NULL, 0);
}

#define NEW(id, mangled) \
    SEA_EXPORT void *new_##id(uintptr_t bytes, uintptr_t second, uintptr_t third) __asm__(mangled); \
    void *new_##id(uintptr_t bytes, uintptr_t second, uintptr_t third) \
    { \
        static struct operator_slot slot = { mangled }; \
        return allocate(&slot, (uintptr_t[]){ bytes, second, third }, __builtin_return_address(0)); \
    }

#define DELETE(id, mangled) \
    SEA_EXPORT void delete_##id(void *block, uintptr_t second, uintptr_t third) __asm__(mangled); \
    void delete_##id(void *block, uintptr_t second, uintptr_t third) \
    { \
        static struct operator_slot slot = { mangled }; \
        release(&slot, block, second, third); \
    }

#if __SIZEOF_SIZE_T__ == 8
#define SIZE "m"
#else
#define SIZE "j"
#endif
#define ALIGNED "St11align_val_t"
#define NOTHROW "RKSt9nothrow_t"
#define NEWS(id, extras) NEW(id, "_Znw" SIZE extras) NEW(id##_array, "_Zna" SIZE extras)
#define DELETES(id, extras) DELETE(id, "_ZdlPv" extras) DELETE(id##_array, "_ZdaPv" extras)
#define BOTH(id, extras) NEWS(id, extras) DELETES(id, extras)

BOTH(plain, "")
BOTH(nothrow, NOTHROW)
BOTH(aligned, ALIGNED)
BOTH(aligned_nothrow, ALIGNED NOTHROW)
DELETES(sized, SIZE)
DELETES(sized_aligned, SIZE ALIGNED)
