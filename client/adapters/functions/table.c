#include "client/adapters/functions/table.h"

#include "client/adapters/functions/selection.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>

enum { PER_BLOCK = 1024 };

struct sea_function *_Atomic sea_function_buckets[SEA_FUNCTION_BUCKETS];
_Atomic uint32_t sea_unloads;

/* The collector may call a function that the program has replaced with an instrumented one. */
static SEA_THREAD_LOCAL bool is_adding;

struct block {
    _Atomic size_t used;
    struct sea_function functions[PER_BLOCK];
};

static struct sea_function *allocate(void)
{
    static struct block *_Atomic current;
    for (struct block *block = current;;) {
        size_t index = block ? block->used++ : PER_BLOCK;
        if (index < PER_BLOCK)
            return &block->functions[index];
        struct block *fresh = mmap(NULL, sizeof(*fresh), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (fresh == MAP_FAILED)
            return NULL;
        if (atomic_compare_exchange_strong(&current, &block, fresh))
            block = fresh;
        else
            munmap(fresh, sizeof(*fresh));
    }
}

/* Of two threads that add one function, both get the first one's entry. */
static struct sea_function *insert(struct sea_function *function)
{
    struct sea_function *_Atomic *bucket = sea_function_bucket(function->address);
    function->next = *bucket;
    do {
        for (struct sea_function *other = function->next; other; other = other->next)
            if (other->address == function->address)
                return other;
    } while (!atomic_compare_exchange_strong(bucket, &function->next, function));
    return function;
}

static struct sea_function *describe(const void *address)
{
    uint32_t unloads = sea_unloads;
    sea_handle handle = sea_handle_of_code("functions", NULL, SEA_REGION_TASK, address);
    struct sea_function *known = sea_known_function(address), *function = known || !handle ? known : allocate();
    if (!function) {
        if (handle)
            sea_muted(handle);
        return NULL;
    }
    if (function->callee.handle != handle)
        function->callee = (struct sea_callee){ handle, !sea_is_selected(address, unloads) };
    function->checked_at = unloads;
    if (known)
        return known;
    function->address = address;
    return insert(function);
}

/* Other libraries' constructors run before ours, so the first call starts the adapter. */
struct sea_function *sea_add_function(const void *address)
{
    static atomic_flag has_started = ATOMIC_FLAG_INIT;
    if (is_adding)
        return NULL;
    is_adding = true;
    int saved = errno;
    if (!atomic_flag_test_and_set(&has_started))
        sea_calls_set_up();
    struct sea_function *function = describe(address);
    errno = saved;
    is_adding = false;
    return function;
}

static int count_unloads(struct dl_phdr_info *module, size_t size, void *count)
{
    (void)size;
    *(uint32_t *)count = (uint32_t)module->dlpi_subs;
    return 1;
}

SEA_EXPORT int dlclose(void *handle)
{
    int result = ((__typeof__(dlclose) *)dlsym(RTLD_NEXT, "dlclose"))(handle);
    uint32_t unloads = 0;
    dl_iterate_phdr(count_unloads, &unloads);
    if (unloads != sea_unloads) {
        sea_code_unloaded();
        sea_unloads = unloads;
    }
    return result;
}
