/* An allocator that emits events while it holds its lock, so a collector that allocated would end the program. */
#include "scenario.h"

#ifndef __SANITIZE_ADDRESS__
void *__libc_malloc(size_t bytes);
void *__libc_calloc(size_t count, size_t bytes);

static __thread int is_inside;
static int is_traced;

static void enter(size_t bytes)
{
    CHECK(!is_inside);
    if (!is_traced)
        return;
    char name[32];
    snprintf(name, sizeof(name), "malloc %zu", bytes);
    is_inside = 1;
    task(name);
    is_inside = 0;
}

__attribute__((visibility("default"))) void *malloc(size_t size)
{
    enter(size);
    return __libc_malloc(size);
}

__attribute__((visibility("default"))) void *calloc(size_t nmemb, size_t size)
{
    enter(0);
    return __libc_calloc(nmemb, size);
}
#else
static int is_traced;
#endif

static void *allocate(void *unused)
{
    for (size_t bytes = 100000; bytes < 110000; bytes++) {
        void *volatile block = malloc(bytes);
        free(block);
    }
    return unused;
}

static void allocates(void)
{
    is_traced = 1;
    run_in_thread(allocate, NULL);
}

SCENARIOS(SCENARIO(allocates))
