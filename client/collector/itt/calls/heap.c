/* Allocators. A block is reported after it is allocated and before it is freed, so that two lives of one address
 * never overlap. The daemon keeps the sizes. */
#include "client/collector/itt/calls/bind.h"
#include "client/collector/itt/emit.h"

/* The handle is the key itself: a domain and a name. */
static const struct sea_handle_key *heap_function_create(const char *name, const char *domain)
{
    struct sea_handle_key key = { SEA_HANDLE_HEAP,
                                  { sea_text_id(SEA_DEFINE_DOMAIN, domain), sea_text_id(SEA_DEFINE_STRING, name) } };
    struct sea_entry *entry = sea_intern(SEA_PRIVATE_HANDLE, &key, sizeof(key), NULL);
    return entry ? (const struct sea_handle_key *)entry->bytes : NULL;
}

static void emit(const struct sea_handle_key *function, enum sea_heap_step step, const void *block, size_t size,
                 const void *caller)
{
    if (!function) {
        sea_tally(SEA_TALLY_NULL_HANDLE);
        return;
    }
    struct sea_record record = {
        .kind = SEA_RECORD_HEAP,
        .variant = step,
        .fields = SEA_FIELD_ID,
        .label = sea_label(function->numbers[0], function->numbers[1]),
        .id = { (uintptr_t)block, size, 0 },
    };
    sea_emit(&record, SEA_NOW, caller);
}

static void heap_allocate_end(const struct sea_handle_key *function, void **block, size_t size, int initialized)
{
    (void)initialized;
    if (block && *block)
        emit(function, SEA_HEAP_ALLOCATE, *block, size, SEA_CALLER);
}

static void heap_free_begin(const struct sea_handle_key *function, void *block)
{
    if (block)
        emit(function, SEA_HEAP_FREE, block, 0, NULL);
}

static void heap_reallocate_begin(const struct sea_handle_key *function, void *block, size_t size, int initialized)
{
    (void)initialized;
    if (block)
        emit(function, SEA_HEAP_MOVING, block, size, NULL);
}

static void heap_reallocate_end(const struct sea_handle_key *function, void *block, void **moved, size_t size,
                                int initialized)
{
    (void)initialized;
    void *result = moved ? *moved : NULL;
    if (result || (block && !size)) /* a size of 0 frees */
        emit(function, block ? SEA_HEAP_MOVED : SEA_HEAP_ALLOCATE, result, size, SEA_CALLER);
    else if (block)
        emit(function, SEA_HEAP_NOT_MOVED, block, 0, NULL);
}

/* The other half of each pair adds nothing. */
static void other_half(void)
{
}

const struct sea_binding sea_heap_bindings[] = {
    SEA_BIND(heap_function_create),
    SEA_BIND_AS(heap_allocate_begin, other_half),
    SEA_BIND(heap_allocate_end),
    SEA_BIND(heap_free_begin),
    SEA_BIND_AS(heap_free_end, other_half),
    SEA_BIND(heap_reallocate_begin),
    SEA_BIND(heap_reallocate_end),
    { 0 },
};
