#include "client/adapters/nvtx/names.h"

#include <pthread.h>
#include <stdlib.h>

enum { MAX_CACHED_BYTES = 256, BUCKETS = 256 };

const struct sea_nvtx_text *_Atomic sea_nvtx_texts[1 << SEA_NVTX_CACHE_BITS];
_Atomic unsigned sea_nvtx_thread_names;

/* The first text to come keeps a place, as another thread may be reading it. */
sea_handle sea_nvtx_look_up(const char *domain, const char *text, size_t place)
{
    size_t size = sea_nvtx_texts[place] ? SIZE_MAX : strlen(text) + 1;
    struct sea_nvtx_text *entry = size <= MAX_CACHED_BYTES ? malloc(sizeof(*entry) + size) : NULL;
    if (!entry)
        return sea_handle_for_now(domain, text, SEA_REGION_TASK);
    sea_handle handle = sea_handle_of_name(domain, text);
    *entry = (struct sea_nvtx_text){ domain, handle };
    memcpy(entry->text, text, size);
    if (!atomic_compare_exchange_strong(&sea_nvtx_texts[place], &(const struct sea_nvtx_text *){ NULL }, entry))
        free(entry);
    return handle;
}

/* Lists with the latest first, from which nothing is removed. */
static struct naming {
    const void *space;
    uint32_t number;
    _Atomic bool is_taken;
    struct naming *next;
    char name[];
} * _Atomic namings[BUCKETS];

static struct naming *find(const void *space, uint32_t number)
{
    struct naming *naming = namings[number % BUCKETS];
    while (naming && (naming->space != space || naming->number != number))
        naming = naming->next;
    return naming;
}

static void add(const void *space, uint32_t number, const char *name)
{
    struct naming *naming = find(space, number);
    if (naming && strcmp(naming->name, name) == 0) {
        naming->is_taken = false;
        return;
    }
    size_t size = strlen(name) + 1;
    if (!(naming = malloc(sizeof(*naming) + size)))
        return;
    *naming = (struct naming){ space, number, false, namings[number % BUCKETS] };
    memcpy(naming->name, name, size);
    while (!atomic_compare_exchange_weak(&namings[number % BUCKETS], &naming->next, naming))
        continue;
}

void sea_nvtx_name_category(const void *domain, uint32_t category, const char *name)
{
    if (name)
        add(domain, category, name);
}

const char *sea_nvtx_category(const void *domain, uint32_t category)
{
    const struct naming *naming = find(domain, category);
    return naming ? naming->name : NULL;
}

void sea_nvtx_name_thread(uint32_t thread, const char *name)
{
    if (!name)
        return;
    if (thread == (uint32_t)gettid() || thread == (uint32_t)pthread_self()) {
        sea_nvtx_take_thread_name(); /* or an earlier name would follow this one */
        sea_set_thread_name(name);
        return;
    }
    add(&sea_nvtx_thread_names, thread, name);
    sea_nvtx_thread_names++;
}

void sea_nvtx_take_thread_name(void)
{
    static _Thread_local unsigned seen;
    unsigned given = sea_nvtx_thread_names;
    if (seen == given)
        return;
    seen = given;
    const uint32_t ids[] = { (uint32_t)pthread_self(), (uint32_t)gettid() };
    for (size_t i = 0; i < 2; i++) {
        struct naming *naming = find(&sea_nvtx_thread_names, ids[i]);
        if (naming && !atomic_exchange(&naming->is_taken, true)) /* a later thread may have the same id */
            sea_set_thread_name(naming->name);
    }
}
