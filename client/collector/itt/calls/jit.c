/* The JIT API. Methods are definitions, not events, so a session knows of those compiled before it began. */
#include "client/collector/core/process.h"
#include "client/collector/itt/emit.h"

enum {
    PROFILING_IS_ON = 1,
    MAX_LINES = (SEA_MAX_DEFINITION_BYTES - sizeof(struct sea_method_definition)) / sizeof(struct sea_method_line),
};

static _Atomic bool is_started;
static unsigned largest_size; /* guarded by the process lock */

static unsigned define_method(struct sea_method_definition method, const struct jit_load_v2 *load)
{
    size_t line_count = load->line_count && load->lines ? load->line_count : 0;
    if (line_count > MAX_LINES) {
        sea_tally(SEA_TALLY_CUT_VALUE);
        line_count = MAX_LINES;
    }
    method.method = load->method;
    method.address = (uintptr_t)load->address;
    method.size = load->size;
    method.monotonic_ns = sea_os_monotonic_ns();
    method.name = sea_text_id(SEA_DEFINE_STRING, load->name);
    method.file = sea_text_id(SEA_DEFINE_STRING, load->source_file);
    method.module_name = sea_text_id(SEA_DEFINE_STRING, load->module);

    struct sea_critical_section section;
    sea_lock(&section);
    uint32_t id = sea_define(SEA_DEFINE_METHOD, &method, sizeof(method), load->lines,
                             line_count * sizeof(struct sea_method_line));
    /* A load ends the methods that it overwrites, which may reach beyond it. */
    uintptr_t start = (uintptr_t)load->address, reach = method.step == SEA_METHOD_LOAD ? largest_size : 0;
    largest_size = load->size > largest_size ? load->size : largest_size;
    if (method.step == SEA_METHOD_UNLOAD)
        sea_code_range_changed(0, UINTPTR_MAX);
    else
        sea_code_range_changed(start > reach ? start - reach : 0, start + load->size + reach);
    sea_unlock(&section);
    if (!id)
        sea_tally(SEA_TALLY_CUT_VALUE);
    return id != 0;
}

SEA_EXPORT unsigned Initialize(void)
{
    is_started = sea_link_start();
    return is_started ? PROFILING_IS_ON : 0;
}

SEA_EXPORT unsigned NotifyEvent(unsigned event, void *data)
{
    if (!is_started || event == JIT_SHUTDOWN)
        return is_started;
    if (!data) {
        sea_tally(SEA_TALLY_NULL_HANDLE);
        return 0;
    }
    const struct jit_load *old = data;
    const struct jit_inline *inlined = data;
    switch (event) {
    case JIT_LOAD:
        return define_method((struct sea_method_definition){ .step = SEA_METHOD_LOAD },
                             &(struct jit_load_v2){ old->method, old->name, old->address, old->size, old->line_count,
                                                    old->lines, NULL, old->source_file, NULL });
    case JIT_UPDATE: /* the other fields need not be set */
    case JIT_UPDATE_V2:
        return define_method(
            (struct sea_method_definition){ .step = SEA_METHOD_UPDATE },
            &(struct jit_load_v2){ .method = old->method, .address = old->address, .size = old->size });
    case JIT_LOAD_V2:
    case JIT_LOAD_V3:
        return define_method((struct sea_method_definition){ .step = SEA_METHOD_LOAD }, data);
    case JIT_INLINE:
        return define_method(
            (struct sea_method_definition){ .step = SEA_METHOD_INLINE, .parent_method = inlined->parent_method },
            &(struct jit_load_v2){ inlined->method, inlined->name, inlined->address, inlined->size, inlined->line_count,
                                   inlined->lines, NULL, inlined->source_file, NULL });
    case JIT_UNLOAD:
        return define_method((struct sea_method_definition){ .step = SEA_METHOD_UNLOAD },
                             &(struct jit_load_v2){ .method = old->method });
    default:
        sea_tally(SEA_TALLY_IGNORED_OTHER);
        return 0;
    }
}
