/* Prints each entry of the upstream static part's function table, and whether the collector has bound it. It does not
 * build unless our own description of ITT's structures agrees with the upstream headers. */
#include "scenario.h"

#include <dlfcn.h>
#include <jitprofiling.h>

#include "client/collector/itt/abi.h"

#define SAME(ours, our_field, theirs, their_field) \
    _Static_assert(offsetof(struct ours, our_field) == offsetof(theirs, their_field), #ours "." #our_field)

SAME(itt_domain, name, __itt_domain, nameA);
SAME(itt_domain, id, __itt_domain, extra1);
SAME(itt_domain, next, __itt_domain, next);
SAME(itt_string, id, __itt_string_handle, extra1);
SAME(itt_string, counter, __itt_string_handle, extra2);
SAME(itt_histogram, y_type, __itt_histogram, y_type);
SAME(itt_context_item, value, __itt_context_metadata, value);
SAME(itt_counter_metadata, number, __itt_counter_metadata, value);
SAME(itt_counter_metadata, next, __itt_counter_metadata, next);
SAME(itt_clock_domain, data, __itt_clock_domain, fn_data);
SAME(itt_track_group, type, __itt_track_group, tgtype);
SAME(itt_track, id, __itt_track, extra1);
SAME(itt_module_object, id, __itt_module_object, module_id);
SAME(itt_module_object, size, __itt_module_object, module_size);
SAME(jit_load, source_file, iJIT_Method_Load, source_file_name);
SAME(jit_load_v2, module, iJIT_Method_Load_V2, module_name);
SAME(jit_load_v2, module, iJIT_Method_Load_V3, module_name);
SAME(jit_inline, source_file, iJIT_Method_Inline_Load, source_file_name);
_Static_assert(ITT_DOUBLE == (int)__itt_metadata_double && JIT_LOAD_V3 == (int)iJVM_EVENT_TYPE_METHOD_LOAD_FINISHED_V3,
               "numbers");

extern struct itt_global __itt__ittapi_global;

static void walk(void)
{
    for (const struct itt_api_entry *entry = __itt__ittapi_global.api_list; entry->name; entry++) {
        Dl_info place;
        bool is_bound = dladdr(*entry->function, &place) && strstr(place.dli_fname, "libseatrace");
        printf("%s %d\n", entry->name + strlen("__itt_"), is_bound);
    }
}

SCENARIOS(SCENARIO(walk))
