/* Metadata: numbers, arrays, text and formatted text. */
#include "client/collector/itt/calls/metadata.h"

#include "client/collector/itt/calls/bind.h"
#include "client/collector/itt/format.h"
#include "client/collector/seapi/seapi.h"

enum { ELEMENTS_PER_RECORD = 128, MAX_ELEMENTS = 65536, FORMATTED_BYTES = 1024 };

static enum sea_scope scope_of(int scope)
{
    return scope > 0 && scope <= SEA_SCOPE_MARKER ? (enum sea_scope)scope : SEA_SCOPE_TASK;
}

static bool is_wanted(uint32_t domain)
{
    struct sea_thread *thread = sea_enter();
    if (!thread)
        return false;
    bool wanted = sea_wants(thread, SEA_GROUP_METADATA, domain);
    sea_leave(thread);
    return wanted;
}

SEA_INLINE struct sea_record number_record(uint64_t label, enum sea_scope scope, int type, uint64_t value)
{
    return (struct sea_record){ SEA_RECORD_ARG, SEA_ARG_VARIANT(sea_wire_type_of(type), scope), SEA_FIELD_VALUE,
                                .label = label, .value = value };
}

void sea_emit_numbers(uint64_t label, const struct sea_id *id, enum sea_scope scope, int type, const void *array,
                      size_t count)
{
    if (!array || !count || !sea_type_is_known(type)) {
        sea_tally(array && count ? SEA_TALLY_BAD_TYPE : SEA_TALLY_NULL_HANDLE);
        return;
    }
    if (count > 1 && !is_wanted(sea_label_domain(label)))
        return;
    if (count > MAX_ELEMENTS) {
        sea_tally(SEA_TALLY_CUT_VALUE);
        count = MAX_ELEMENTS;
    }
    uint64_t values[ELEMENTS_PER_RECORD];
    for (size_t first = 0; first < count; first += ELEMENTS_PER_RECORD) {
        struct sea_record record = number_record(label, scope, type, count == 1 ? sea_widen(type, array, 0) : first);
        if (count > 1) {
            size_t taken = count - first < ELEMENTS_PER_RECORD ? count - first : ELEMENTS_PER_RECORD;
            for (size_t i = 0; i < taken; i++)
                values[i] = sea_widen(type, array, first + i);
            record.fields |= SEA_FIELD_DATA;
            record.data = values;
            record.data_bytes = (uint32_t)(taken * sizeof(*values));
        }
        sea_set_ids(&record, id, NULL);
        sea_emit(&record, SEA_NOW, NULL);
    }
}

SEA_INLINE bool try_number(const struct itt_domain *domain, enum sea_scope scope, const struct itt_string *key,
                           int type, size_t count, const void *data)
{
    uint64_t label = sea_quick_label(domain, key);
    if (sea_unlikely(!label) || sea_unlikely(count != 1) || sea_unlikely(!data) ||
        sea_unlikely(!sea_type_is_known(type)))
        return false;
    struct sea_record record = number_record(label, scope, type, sea_widen(type, data, 0));
    return sea_try_emit(&record);
}

__attribute__((noinline)) static void add_by_id(struct itt_domain *domain, struct sea_id id, struct itt_string *key,
                                                int type, size_t count, const void *data)
{
    if (sea_domain_is_on(domain))
        sea_emit_numbers(sea_named_label(domain, key), &id, SEA_SCOPE_TASK, type, data, count);
}

static void metadata_add(struct itt_domain *domain, struct sea_id id, struct itt_string *key, int type, size_t count,
                         const void *data)
{
    if (sea_unlikely(sea_id_is_set(&id)) || sea_unlikely(!try_number(domain, SEA_SCOPE_TASK, key, type, count, data)))
        add_by_id(domain, id, key, type, count, data);
}

static void metadata_add_with_scope(struct itt_domain *domain, int scope, struct itt_string *key, int type,
                                    size_t count, const void *data)
{
    if (sea_unlikely(!try_number(domain, scope_of(scope), key, type, count, data)) && sea_domain_is_on(domain))
        sea_emit_numbers(sea_named_label(domain, key), NULL, scope_of(scope), type, data, count);
}

uint32_t sea_fit_text(const char *text, size_t length)
{
    size_t size = strnlen(text, length && length <= SEA_MAX_TEXT_BYTES ? length : SEA_MAX_TEXT_BYTES + 1);
    if (size <= SEA_MAX_TEXT_BYTES)
        return (uint32_t)size;
    sea_tally(SEA_TALLY_CUT_VALUE);
    return SEA_MAX_TEXT_BYTES;
}

static void emit_text(uint64_t label, const struct sea_id *id, enum sea_scope scope, const char *text, size_t length)
{
    struct sea_record record = {
        .kind = SEA_RECORD_ARG,
        .variant = SEA_ARG_VARIANT(SEA_WIRE_TEXT, scope),
        .fields = SEA_FIELD_DATA,
        .label = label,
        .data = text,
        .data_bytes = sea_fit_text(text, length),
    };
    sea_set_ids(&record, id, NULL);
    sea_emit(&record, SEA_NOW, NULL);
}

static void add_text(struct itt_domain *domain, const struct sea_id *id, enum sea_scope scope, struct itt_string *key,
                     const char *text, size_t length)
{
    if (sea_domain_is_on(text ? domain : NULL) && is_wanted(sea_domain_id(domain)))
        emit_text(sea_named_label(domain, key), id, scope, text, length);
}

static void metadata_str_add(struct itt_domain *domain, struct sea_id id, struct itt_string *key, const char *text,
                             size_t length)
{
    const char *command = sea_string_text(key);
    bool may_be_command = command && *command == '_' && !sea_id_is_set(&id);
    if (sea_likely(!may_be_command) || !sea_seapi_obey(command, text ? text : "", length))
        add_text(domain, &id, SEA_SCOPE_TASK, key, text, length);
}

static void metadata_str_add_with_scope(struct itt_domain *domain, int scope, struct itt_string *key, const char *text,
                                        size_t length)
{
    add_text(domain, NULL, scope_of(scope), key, text, length);
}

/* oneDNN formats the description of a primitive with a bare "%s". Its last field is the shape. Returns false for any
 * other text. */
static bool add_onednn_description(struct itt_domain *domain, const struct sea_id *id, const char *pattern,
                                   const char *text)
{
    const char *name = sea_domain_text(domain), *comma = strrchr(text, ',');
    if (!comma || !name || strcmp(pattern, "%s") != 0 || strncmp(name, "dnnl::", strlen("dnnl::")) != 0)
        return false;
    uint32_t domain_id = sea_domain_id(domain);
    emit_text(sea_label(domain_id, sea_text_id(SEA_DEFINE_STRING, "shape")), id, SEA_SCOPE_TASK, comma + 1, 0);
    emit_text(sea_label(domain_id, sea_text_id(SEA_DEFINE_STRING, "primitive")), id, SEA_SCOPE_TASK, text,
              (size_t)(comma - text));
    return true;
}

/* A stub that jumps here shows only by this being the thread's first call, where there is no task to describe. */
static bool lacks_values(const struct sea_id *id, const void *caller)
{
    return sea_is_in_variadic_stub(caller) || (!id && !sea_tls.owned);
}

static void add_formatted(struct itt_domain *domain, const struct sea_id *id, struct itt_string *format, va_list values,
                          const void *caller)
{
    const char *pattern = sea_string_text(format);
    bool is_bare = lacks_values(id, caller);
    if (!sea_domain_is_on(pattern ? domain : NULL) || !is_wanted(sea_domain_id(domain)))
        return;
    if (is_bare && strchr(pattern, '%')) {
        sea_tally(SEA_TALLY_BAD_FORMAT);
        add_text(domain, id, SEA_SCOPE_TASK, format, pattern, 0);
        return;
    }
    char text[FORMATTED_BYTES];
    enum sea_format_result result = sea_format(text, sizeof(text), pattern, values);
    if (result != SEA_FORMAT_WHOLE)
        sea_tally(result == SEA_FORMAT_CUT ? SEA_TALLY_CUT_VALUE : SEA_TALLY_BAD_FORMAT);
    if (!add_onednn_description(domain, id, pattern, text))
        add_text(domain, id, SEA_SCOPE_TASK, format, text, 0);
}

static void formatted_metadata_add(struct itt_domain *domain, struct itt_string *format, ...)
{
    va_list values;
    va_start(values, format);
    add_formatted(domain, NULL, format, values, SEA_CALLER);
    va_end(values);
}

static void formatted_metadata_add_overlapped(struct itt_domain *domain, struct sea_id id, struct itt_string *format,
                                              ...)
{
    va_list values;
    va_start(values, format);
    add_formatted(domain, &id, format, values, SEA_CALLER);
    va_end(values);
}

const struct sea_binding sea_metadata_bindings[] = {
    SEA_BIND(metadata_add),
    SEA_BIND(metadata_add_with_scope),
    SEA_BIND(metadata_str_add),
    SEA_BIND(metadata_str_add_with_scope),
    SEA_BIND(formatted_metadata_add),
    SEA_BIND(formatted_metadata_add_overlapped),
    { 0 },
};
