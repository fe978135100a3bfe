/* libseatrace-atrace.so: the functions of the NDK's <android/trace.h>. Each also calls the one that it hides, if there
 * is one, so that the system's own trace stays whole. */
#include "client/adapters/common/hash.h"
#include "client/adapters/common/ranges.h"

#include <dlfcn.h>

#define DOMAIN "atrace"
#define FUNCTIONS(X) \
    X(bool, isEnabled, void) \
    X(void, beginSection, const char *) \
    X(void, endSection, void) \
    X(void, beginAsyncSection, const char *, int32_t) \
    X(void, endAsyncSection, const char *, int32_t) \
    X(void, setCounter, const char *, int64_t)
#define DECLARE(result, name, ...) \
    SEA_EXPORT result ATrace_##name(__VA_ARGS__); \
    static result (*next_##name)(__VA_ARGS__);
#define FIND(result, name, ...) next_##name = (__typeof__(next_##name))dlsym(RTLD_NEXT, "ATrace_" #name);
#define PASS_ON(name, ...) (next_##name ? next_##name(__VA_ARGS__) : (void)0)
FUNCTIONS(DECLARE)

__attribute__((constructor)) static void start(void)
{
    FUNCTIONS(FIND)
    dlerror();
}

static sea_handle name_of(const char *name)
{
    return sea_handle_for_now(DOMAIN, name ? name : "(unnamed)", SEA_REGION_TASK);
}

/* An asynchronous section is known by its text and its cookie together, as a text's handle may change. */
static uint64_t id_of(const char *name, int32_t cookie)
{
    uint64_t hash = 0;
    for (; name && *name; name++)
        hash = sea_hash_pair(hash, (unsigned char)*name);
    return sea_hash_pair(hash, (uint32_t)cookie);
}

bool ATrace_isEnabled(void)
{
    return sea_is_recording() || (next_isEnabled && next_isEnabled());
}

void ATrace_beginSection(const char *name)
{
    PASS_ON(beginSection, name);
    sea_push_range(NULL, name_of(name));
}

void ATrace_endSection(void)
{
    sea_pop_range(NULL);
    PASS_ON(endSection);
}

void ATrace_beginAsyncSection(const char *name, int32_t cookie)
{
    PASS_ON(beginAsyncSection, name, cookie);
    sea_range_begin(name_of(name), id_of(name, cookie), &(sea_argument){ name_of("cookie"), sea_of_int(cookie) }, 1);
}

void ATrace_endAsyncSection(const char *name, int32_t cookie)
{
    sea_range_end(name_of(name), id_of(name, cookie));
    PASS_ON(endAsyncSection, name, cookie);
}

void ATrace_setCounter(const char *name, int64_t value)
{
    sea_counter_set(name, sea_of_int(value));
    PASS_ON(setCounter, name, value);
}
