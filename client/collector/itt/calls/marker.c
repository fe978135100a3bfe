/* Points in time: markers, task groups, histograms, and the older events and marks. */
#include "client/collector/itt/calls/bind.h"
#include "client/collector/itt/calls/metadata.h"
#include "client/collector/itt/emit.h"

SEA_INLINE struct sea_record marker_record(uint64_t label, int scope)
{
    return (struct sea_record){ SEA_RECORD_MARKER,
                                scope > 0 && scope <= SEA_SCOPE_MARKER ? (uint32_t)scope : SEA_SCOPE_THREAD,
                                .label = label };
}

__attribute__((noinline)) static void marker_ex(struct itt_domain *domain, struct itt_clock_domain *clock,
                                                unsigned long long timestamp, struct sea_id id, struct itt_string *name,
                                                int scope)
{
    if (!sea_domain_is_on(domain))
        return;
    struct sea_record record = marker_record(sea_named_label(domain, name), scope);
    sea_set_ids(&record, &id, NULL);
    sea_emit(&record, (struct sea_when){ clock, timestamp }, NULL);
}

static void marker(struct itt_domain *domain, struct sea_id id, struct itt_string *name, int scope)
{
    struct sea_record record = marker_record(sea_quick_label(domain, name), scope);
    if (sea_unlikely(!record.label) || sea_unlikely(sea_id_is_set(&id)) || sea_unlikely(!sea_try_emit(&record)))
        marker_ex(domain, NULL, 0, id, name, scope);
}

static void task_group(struct itt_domain *domain, struct sea_id id, struct sea_id parent, struct itt_string *name)
{
    if (!sea_domain_is_on(domain))
        return;
    struct sea_record record = { SEA_RECORD_MARKER, SEA_SCOPE_GROUP, .label = sea_named_label(domain, name) };
    sea_set_ids(&record, &id, &parent);
    sea_emit(&record, SEA_NOW, NULL);
}

static struct itt_histogram *histogram_create(struct itt_domain *domain, const char *name, int x_type, int y_type)
{
    if (!domain || !name) {
        sea_tally(SEA_TALLY_NULL_HANDLE);
        return NULL;
    }
    struct itt_domain *own_domain = sea_own_domain(sea_domain_text(domain));
    struct itt_string *own_name = sea_own_string(name);
    struct itt_histogram *histogram = sea_handle_for((struct sea_handle_key){
        SEA_HANDLE_HISTOGRAM,
        { sea_domain_id(own_domain), sea_defined_string_id(own_name), (uint32_t)x_type << 16 | (uint16_t)y_type } });
    if (histogram) /* a thread that races with this one writes the same values */
        *histogram = (struct itt_histogram){ own_domain, own_name->text, NULL, x_type, y_type, 0, NULL, NULL };
    return histogram;
}

static void histogram_submit(const struct itt_histogram *histogram, size_t length, const void *x, const void *y)
{
    if (!sea_domain_is_on(histogram ? histogram->domain : NULL))
        return;
    uint32_t domain = sea_domain_id(histogram->domain);
    uint64_t label =
        sea_label(domain, sea_text_id(SEA_DEFINE_STRING, sea_either_text(histogram->name, histogram->wide_name)));
    sea_emit(&(struct sea_record){ SEA_RECORD_MARKER, SEA_SCOPE_HISTOGRAM, .label = label }, SEA_NOW, NULL);
    if (x) /* without it, the bins are numbered */
        sea_emit_numbers(sea_label(domain, sea_text_id(SEA_DEFINE_STRING, "x")), NULL, SEA_SCOPE_MARKER,
                         histogram->x_type, x, length);
    sea_emit_numbers(sea_label(domain, sea_text_id(SEA_DEFINE_STRING, "y")), NULL, SEA_SCOPE_MARKER, histogram->y_type,
                     y, length);
}

/* Events and marks are known by the number of their name. */
static int event_create(const char *name, int length)
{
    if (name)
        return (int)sea_lasting_name(name, length > 0 ? (size_t)length : SIZE_MAX);
    sea_tally(SEA_TALLY_NULL_HANDLE);
    return 0;
}

static int mark_create(const char *name)
{
    return event_create(name, 0);
}

static int emit_event(enum sea_record_kind step, enum sea_span_kind kind, int name, const char *parameter)
{
    if (name <= 0 || (name >= SEA_MAX_NAMES && !sea_text_of((uint32_t)name))) {
        sea_tally(SEA_TALLY_NULL_HANDLE);
        return 0;
    }
    struct sea_record record = { step, kind, .label = sea_label(0, (uint32_t)name) };
    if (parameter) {
        record.fields = SEA_FIELD_DATA;
        record.data = parameter;
        record.data_bytes = sea_fit_text(parameter, 0);
    }
    sea_emit(&record, SEA_NOW, NULL);
    return 0;
}

static int event_start(int event)
{
    return emit_event(SEA_RECORD_SPAN_BEGIN, SEA_SPAN_EVENT, event, NULL);
}

static int event_end(int event)
{
    return emit_event(SEA_RECORD_SPAN_END, SEA_SPAN_EVENT, event, NULL);
}

static int mark(int type, const char *parameter)
{
    return emit_event(SEA_RECORD_SPAN_BEGIN, SEA_SPAN_EVENT, type, parameter);
}

static int mark_global(int type, const char *parameter)
{
    return emit_event(SEA_RECORD_SPAN_BEGIN, SEA_SPAN_GLOBAL_MARK, type, parameter);
}

static int mark_global_off(int type)
{
    return emit_event(SEA_RECORD_SPAN_END, SEA_SPAN_GLOBAL_MARK, type, NULL);
}

const struct sea_binding sea_marker_bindings[] = {
    SEA_BIND(marker),
    SEA_BIND(marker_ex),
    SEA_BIND(task_group),
    SEA_BIND(histogram_create),
    SEA_BIND(histogram_submit),
    SEA_BIND(event_create),
    SEA_BIND(event_start),
    SEA_BIND(event_end),
    SEA_BIND(mark_create),
    SEA_BIND(mark),
    SEA_BIND_AS(mark_off, event_end),
    SEA_BIND(mark_global),
    SEA_BIND(mark_global_off),
    { 0 },
};
