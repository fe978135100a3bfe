/* The entry points that ITT's static part looks for, and the calls that make domains and strings. */
#include "client/collector/itt/calls/bind.h"

#include "client/collector/core/thread.h"
#include "client/collector/itt/first_call.h"
#include "client/collector/itt/format.h"
#include "client/collector/itt/handles.h"
#include "client/collector/seapi/seapi.h"

#define PREFIX "__itt_"
#define AS_FAMILY(family) sea_##family##_bindings,

/* Unlike the static part's null, a switched-off domain is safe in ITT's macros, which read its flags unchecked. */
static struct itt_domain *domain_create(const char *name)
{
    static struct itt_domain switched_off;
    if (!name) {
        sea_tally(SEA_TALLY_NULL_HANDLE);
        return &switched_off;
    }
    struct itt_domain *domain = sea_own_domain(name);
    sea_seapi_filter(domain);
    return domain;
}

static struct itt_string *string_handle_create(const char *text)
{
    if (sea_likely(text))
        return sea_own_string(text);
    sea_tally(SEA_TALLY_NULL_HANDLE);
    return NULL;
}

const struct sea_binding sea_handle_bindings[] = { SEA_BIND(domain_create), SEA_BIND(string_handle_create), { 0 } };

static void *function_named(const char *name)
{
    static const struct sea_binding *const families[] = { SEA_FAMILIES(AS_FAMILY) };
    if (strncmp(name, PREFIX, strlen(PREFIX)) != 0)
        return NULL;
    name += strlen(PREFIX);
    for (size_t i = 0; i < sizeof(families) / sizeof(*families); i++)
        for (const struct sea_binding *binding = families[i]; binding->name; binding++)
            if (*binding->name == *name && strcmp(binding->name, name) == 0)
                return (void *)binding->function;
    return NULL;
}

static void adopt_handles(const struct itt_global *global)
{
    for (struct itt_domain *domain = global->domains; domain; domain = domain->next) {
        sea_adopt_domain(domain);
        sea_seapi_filter(domain);
    }
    if (global->version_build >= ITT_BUILD_WITH_COUNTER_METADATA)
        for (const struct itt_counter_metadata *each = global->counter_metadata; each; each = each->next)
            sea_adopt_counter_metadata(each);
}

/* Loading the unwinder allocates, which is safe here and may not be inside the first event that wants a stack. */
static void prepare_for_stacks(void)
{
    const struct sea_link *link = sea_link_current();
    void *frame;
    if (link && (link->region.control->groups & SEA_GROUP_BIT(SEA_GROUP_STACKS)))
        sea_os_backtrace(&frame, 1);
}

/* Called once by each module that has a static part. Nothing here keeps a pointer into it: it may be unloaded. */
SEA_EXPORT void __itt_api_init(struct itt_global *global, int groups)
{
    sea_first_call_begin(global);
    bool works = sea_link_is_set_up() && !sea_is_traced_by_adapter(global);
    if (works) {
        struct sea_critical_section section;
        sea_lock(&section);
        sea_code_modules_changed();
        sea_unlock(&section);
        adopt_handles(global);
    }
    for (struct itt_api_entry *entry = global->api_list; entry->name; entry++) {
        void *function = works && (entry->group & groups) ? sea_os_itt_function(entry->name, function_named) : NULL;
        if (strncmp(entry->name, PREFIX "formatted_", strlen(PREFIX "formatted_")) == 0)
            sea_note_variadic_stub(entry->init_function);
        __atomic_store_n(entry->function, function ? function : entry->null_function, __ATOMIC_RELEASE);
    }
    sea_first_call_note_bound();
    if (sea_link_start())
        prepare_for_stacks();
    sea_first_call_end(global);
}
