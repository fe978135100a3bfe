/* libseatrace-kokkos.so: a tool for Kokkos, which loads it from KOKKOS_TOOLS_LIBS and looks up these functions. */
#include "client/adapters/common/ranges.h"

#include <stdatomic.h>

#define DOMAIN "kokkos"
#define CALLBACK(name, ...) \
    SEA_EXPORT void kokkosp_##name(__VA_ARGS__); \
    void kokkosp_##name(__VA_ARGS__)

enum { MAX_SECTIONS = 4096 };

struct space {
    char name[64];
};

static const char copies, regions; /* their addresses name two stacks */
static sea_handle sections[MAX_SECTIONS];

static sea_handle name_of(const char *name, sea_region_kind kind)
{
    return sea_handle_for_now(DOMAIN, name ? name : "(unnamed)", kind);
}

/* Or Kokkos would wait for the device around each kernel, which changes the program's timing. */
CALLBACK(request_tool_settings, uint32_t count, bool *requires_global_fencing)
{
    if (count)
        *requires_global_fencing = false;
}

/* Kokkos hands the id back at the end, so the handle serves as one. */
#define KERNEL(construct, kind) \
    CALLBACK(begin_##construct, const char *name, uint32_t device, uint64_t *id) \
    { \
        (void)device; \
        sea_begin(*id = name_of(name, kind)); \
    } \
    CALLBACK(end_##construct, uint64_t id) \
    { \
        sea_end(id); \
    }
KERNEL(parallel_for, SEA_REGION_TASK)
KERNEL(parallel_reduce, SEA_REGION_TASK)
KERNEL(parallel_scan, SEA_REGION_TASK)
KERNEL(fence, SEA_REGION_WAIT)

CALLBACK(push_profile_region, const char *name)
{
    sea_push_range(&regions, name_of(name, SEA_REGION_PHASE));
}

CALLBACK(pop_profile_region, void)
{
    sea_pop_range(&regions);
}

CALLBACK(profile_event, const char *name)
{
    sea_instant(name_of(name, SEA_REGION_TASK), NULL, 0);
}

CALLBACK(create_profile_section, const char *name, uint32_t *id)
{
    static _Atomic uint32_t count;
    sea_handle handle = sea_handle_of_name(DOMAIN, name);
    for (*id = 0; *id < count && *id < MAX_SECTIONS; ++*id)
        if (sections[*id] == handle)
            return;
    if ((*id = count++) < MAX_SECTIONS)
        sections[*id] = handle;
    else if (*id == MAX_SECTIONS)
        sea_adapter_say("Kokkos's sections past the first %d names are left out", MAX_SECTIONS);
}

CALLBACK(start_profile_section, uint32_t id)
{
    if (id < MAX_SECTIONS)
        sea_range_begin(sections[id], id, NULL, 0);
}

CALLBACK(stop_profile_section, uint32_t id)
{
    if (id < MAX_SECTIONS)
        sea_range_end(sections[id], id);
}

CALLBACK(begin_deep_copy, struct space to_space, const char *to, const void *to_data, struct space from_space,
         const char *from, const void *from_data, uint64_t bytes)
{
    (void)to_space, (void)to_data, (void)from_space, (void)from_data;
    sea_push_range(&copies, name_of("deep_copy", SEA_REGION_TASK));
    const sea_argument arguments[] = { { sea_handle_of_name(DOMAIN, "from"), sea_of_string(from ? from : "") },
                                       { sea_handle_of_name(DOMAIN, "to"), sea_of_string(to ? to : "") },
                                       { sea_handle_of_name(DOMAIN, "bytes"), sea_of_uint(bytes) } };
    sea_arguments(arguments, sizeof(arguments) / sizeof(*arguments));
}

CALLBACK(end_deep_copy, void)
{
    sea_pop_range(&copies);
}
