/* Overlapped tasks, regions, frames and modules. */
#include "client/collector/itt/calls/span.h"

#include "client/collector/core/process.h"
#include "client/collector/core/span_name_cache.h"
#include "client/collector/itt/calls/bind.h"
#include "client/collector/itt/calls/metadata.h"

void sea_span_begin(enum sea_span_kind kind, uint64_t label, const struct sea_id *id, const struct sea_id *parent,
                    struct sea_when when, const void *caller)
{
    struct sea_record record = { SEA_RECORD_SPAN_BEGIN, kind, .label = label };
    sea_set_ids(&record, id, parent);
    if (sea_label_name(label) || (record.fields & SEA_FIELD_ID))
        sea_span_note_begin(&record, sea_label_name(label));
    sea_emit(&record, when, caller);
}

void sea_span_end(enum sea_span_kind kind, uint32_t domain, const struct sea_id *id, struct sea_when when)
{
    struct sea_record record = { SEA_RECORD_SPAN_END, kind, .label = sea_label(domain, 0) };
    sea_set_ids(&record, id, NULL);
    record.label = sea_label(domain, sea_span_note_end(&record));
    sea_emit(&record, when, NULL);
}

static void task_begin_overlapped(struct itt_domain *domain, struct sea_id id, struct sea_id parent,
                                  struct itt_string *name)
{
    if (sea_domain_is_on(domain))
        sea_span_begin(SEA_SPAN_OVERLAPPED, sea_named_label(domain, name), &id, &parent, SEA_NOW, SEA_CALLER);
}

static void task_begin_overlapped_ex(struct itt_domain *domain, struct itt_clock_domain *clock,
                                     unsigned long long timestamp, struct sea_id id, struct sea_id parent,
                                     struct itt_string *name)
{
    if (sea_domain_is_on(domain))
        sea_span_begin(SEA_SPAN_OVERLAPPED, sea_named_label(domain, name), &id, &parent,
                       (struct sea_when){ clock, timestamp }, SEA_CALLER);
}

static void task_end_overlapped_ex(struct itt_domain *domain, struct itt_clock_domain *clock,
                                   unsigned long long timestamp, struct sea_id id)
{
    if (sea_domain_is_on(domain))
        sea_span_end(SEA_SPAN_OVERLAPPED, sea_domain_id(domain), &id, (struct sea_when){ clock, timestamp });
}

static void task_end_overlapped(struct itt_domain *domain, struct sea_id id)
{
    task_end_overlapped_ex(domain, NULL, 0, id);
}

static void region_begin(struct itt_domain *domain, struct sea_id id, struct sea_id parent, struct itt_string *name)
{
    if (sea_domain_is_on(domain))
        sea_span_begin(SEA_SPAN_REGION, sea_named_label(domain, name), &id, &parent, SEA_NOW, NULL);
}

static void region_end(struct itt_domain *domain, struct sea_id id)
{
    if (sea_domain_is_on(domain))
        sea_span_end(SEA_SPAN_REGION, sea_domain_id(domain), &id, SEA_NOW);
}

static void frame_begin_v3(struct itt_domain *domain, const struct sea_id *id)
{
    if (sea_domain_is_on(domain))
        sea_span_begin(SEA_SPAN_FRAME, sea_label(sea_domain_id(domain), 0), id, NULL, SEA_NOW, NULL);
}

static void frame_end_v3(struct itt_domain *domain, const struct sea_id *id)
{
    if (sea_domain_is_on(domain))
        sea_span_end(SEA_SPAN_FRAME, sea_domain_id(domain), id, SEA_NOW);
}

static void frame_submit_v3(struct itt_domain *domain, const struct sea_id *id, uint64_t begin, uint64_t end)
{
    if (!sea_domain_is_on(domain))
        return;
    struct sea_record record = {
        SEA_RECORD_FRAME,
        .fields = SEA_FIELD_VALUE,
        .label = sea_label(sea_domain_id(domain), 0),
        .value = end == UINT64_MAX ? sea_os_monotonic_ns() : end,
    };
    sea_set_ids(&record, id, NULL);
    sea_emit(&record, (struct sea_when){ NULL, begin }, NULL);
}

/* A legacy frame is its domain. */
static void frame_begin(struct itt_domain *frame)
{
    frame_begin_v3(frame, NULL);
}

static void frame_end(struct itt_domain *frame)
{
    frame_end_v3(frame, NULL);
}

static void forget_addresses(void)
{
    struct sea_critical_section section;
    sea_lock(&section);
    sea_code_modules_changed();
    sea_unlock(&section);
}

static void load_module(struct sea_id id, const char *path, const uint64_t *range)
{
    if (!path)
        sea_tally(SEA_TALLY_NULL_HANDLE);
    forget_addresses();
    sea_span_begin(SEA_SPAN_MODULE, sea_label(0, sea_text_id(SEA_DEFINE_STRING, path)), &id, NULL, SEA_NOW, NULL);
    sea_emit_numbers(sea_label(0, sea_text_id(SEA_DEFINE_STRING, "address")), &id, SEA_SCOPE_TASK, ITT_U64, range, 1);
    sea_emit_numbers(sea_label(0, sea_text_id(SEA_DEFINE_STRING, "size")), &id, SEA_SCOPE_TASK, ITT_U64, range + 1, 1);
}

static void unload_module(struct sea_id id)
{
    forget_addresses();
    sea_span_end(SEA_SPAN_MODULE, 0, &id, SEA_NOW);
}

/* ITT reserves the third word of an id, so these cannot clash with the program's own. */
static struct sea_id module_id(uint64_t first, uint64_t second)
{
    return (struct sea_id){ first, second, SEA_SPAN_MODULE };
}

static void module_load(void *start, void *end, const char *path)
{
    load_module(module_id((uintptr_t)start, 0), path,
                (uint64_t[]){ (uintptr_t)start, (uintptr_t)end - (uintptr_t)start });
}

static void module_unload(void *start)
{
    unload_module(module_id((uintptr_t)start, 0));
}

static void module_load_with_sections(const struct itt_module_object *module)
{
    if (module)
        load_module(module_id(module->id.d1, module->id.d2), module->name,
                    (uint64_t[]){ (uintptr_t)module->buffer, module->size });
    else
        sea_tally(SEA_TALLY_NULL_HANDLE);
}

static void module_unload_with_sections(const struct itt_module_object *module)
{
    if (module)
        unload_module(module_id(module->id.d1, module->id.d2));
    else
        sea_tally(SEA_TALLY_NULL_HANDLE);
}

const struct sea_binding sea_span_bindings[] = {
    SEA_BIND(task_begin_overlapped),
    SEA_BIND(task_begin_overlapped_ex),
    SEA_BIND(task_end_overlapped),
    SEA_BIND(task_end_overlapped_ex),
    SEA_BIND(region_begin),
    SEA_BIND(region_end),
    SEA_BIND(frame_begin_v3),
    SEA_BIND(frame_end_v3),
    SEA_BIND(frame_submit_v3),
    SEA_BIND_AS(frame_create, sea_own_domain),
    SEA_BIND(frame_begin),
    SEA_BIND(frame_end),
    SEA_BIND(module_load),
    SEA_BIND(module_unload),
    SEA_BIND(module_load_with_sections),
    SEA_BIND(module_unload_with_sections),
    { 0 },
};
