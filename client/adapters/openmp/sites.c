#include "client/adapters/openmp/sites.h"

#define DOMAIN "openmp"
enum { CACHED_SITES = 64 };

sea_handle sea_omp_site(enum sea_omp_construct construct, const void *code)
{
#define AS_ROW(id, name, kind) { name, SEA_REGION_##kind },
    static const struct {
        const char *name;
        sea_region_kind kind;
    } constructs[] = { SEA_OMP_CONSTRUCTS(AS_ROW) };
    static SEA_THREAD_LOCAL struct site {
        uint64_t key;
        sea_handle handle;
    } cache[CACHED_SITES];
    uint64_t key = (uint64_t)(uintptr_t)code << 4 | construct;
    struct site *site = &cache[sea_hash_pair(0, key) % CACHED_SITES];
    if (SEA_UNLIKELY(site->key != key || !site->handle)) {
        const char *name = constructs[construct].name;
        *site = (struct site){ key, sea_handle_of_code(DOMAIN, name || code ? name : "omp work",
                                                       constructs[construct].kind, code) };
    }
    return site->handle;
}

static void put_number(_Atomic sea_handle *key, const char *name, uint64_t number)
{
    if (SEA_UNLIKELY(!*key))
        *key = sea_handle_of_name(DOMAIN, name);
    sea_arguments(&(sea_argument){ *key, sea_of_uint(number) }, 1);
}

struct sea_omp_region sea_omp_begin_region(const void *code)
{
    struct sea_omp_region region = { sea_omp_site(SEA_OMP_PARALLEL, code), sea_omp_site(SEA_OMP_WORK, code),
                                     sea_omp_site(SEA_OMP_JOIN, code) };
    sea_begin(region.parallel);
    region.shared = sea_region_share();
    return region;
}

void sea_omp_begin_work(const struct sea_omp_member *member, unsigned thread)
{
    static _Atomic sea_handle key;
    if (thread)
        sea_begin_worker(member->region.work, member->region.shared);
    else
        sea_begin(member->region.work);
    put_number(&key, "omp_thread", thread);
}

void sea_omp_begin_barrier(struct sea_omp_member *member, sea_handle barrier)
{
    static _Atomic sea_handle key;
    sea_begin(barrier);
    if (member)
        put_number(&key, "collective", sea_hash_pair(member->region.shared, member->barriers++));
}
