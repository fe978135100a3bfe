/* names.h: the texts that NVTX's calls name by a pointer or a number. Any thread may call these. */
#pragma once

#include "client/adapters/common/adapter.h"

#include <stdatomic.h>

enum { SEA_NVTX_CACHE_BITS = 10 };

/* Never changed or freed. */
struct sea_nvtx_text {
    const char *domain;
    sea_handle handle;
    char text[];
};
extern const struct sea_nvtx_text *_Atomic sea_nvtx_texts[1 << SEA_NVTX_CACHE_BITS];
sea_handle sea_nvtx_look_up(const char *domain, const char *text, size_t place);

/* sea_handle_for_now() for a domain that stays at its address. Most texts do too, and then need no hashing. */
static inline sea_handle sea_nvtx_handle(const char *domain, const char *text)
{
    size_t place = (uint64_t)(uintptr_t)text * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SEA_NVTX_CACHE_BITS);
    const struct sea_nvtx_text *known = atomic_load_explicit(&sea_nvtx_texts[place], memory_order_acquire);
    return SEA_LIKELY(known && known->domain == domain && strcmp(known->text, text) == 0)
               ? known->handle
               : sea_nvtx_look_up(domain, text, place);
}

void sea_nvtx_name_category(const void *domain, uint32_t category, const char *name);
/* NULL if it has none. */
const char *sea_nvtx_category(const void *domain, uint32_t category);

/* By the kernel's id for the thread, or pthreads', which Python uses. Another thread than the caller gets its name when
 * it next calls sea_nvtx_take_thread_name(), which is due once sea_nvtx_thread_names is above 0. */
void sea_nvtx_name_thread(uint32_t thread, const char *name);
extern _Atomic unsigned sea_nvtx_thread_names;
void sea_nvtx_take_thread_name(void);
