/* Handles, and the calls that take one and do not nest. A handle is a label. */
#include "client/collector/core/span_name_cache.h"
#include "client/collector/native/native.h"

static uint32_t domain_id(const char *domain)
{
    return sea_text_id(SEA_DEFINE_DOMAIN, domain ? domain : SEATRACE_DOMAIN);
}

sea_handle sea_handle_of_name(const char *domain, const char *name)
{
    return sea_native_is_ready() ? sea_label(domain_id(domain), sea_lasting_name(name, SIZE_MAX)) : 0;
}

static bool can_describe(sea_region_kind kind, const void *required)
{
    if (!required || !sea_native_is_kind(kind))
        sea_native_refuse(required ? SEA_ERROR_TYPE : SEA_ERROR_NULL);
    return required && sea_native_is_kind(kind) && sea_native_is_ready();
}

sea_handle sea_handle_of_source(const char *domain, const char *name, sea_region_kind kind, const char *file,
                                uint32_t line)
{
    if (!can_describe(kind, name))
        return 0;
    uint32_t id = file ? sea_text_id(SEA_DEFINE_STRING, name) : sea_lasting_name(name, SIZE_MAX);
    return sea_native_site(domain_id(domain),
                           (struct sea_site_definition){ id, kind, sea_text_id(SEA_DEFINE_STRING, file), line });
}

sea_handle sea_handle_for_now(const char *domain, const char *name, sea_region_kind kind)
{
    if (!can_describe(kind, name))
        return 0;
    return sea_native_site(domain_id(domain), (struct sea_site_definition){ sea_native_name(name), kind });
}

sea_handle sea_handle_of_code(const char *domain, const char *name, sea_region_kind kind, const void *address)
{
    if (!can_describe(kind, name ? name : address))
        return 0;
    uint32_t code = address ? sea_code_id((uintptr_t)address) : 0;
    return sea_native_site(domain_id(domain),
                           (struct sea_site_definition){ sea_text_id(SEA_DEFINE_STRING, name), kind, code });
}

void sea_code_unloaded(void)
{
    if (!sea_native_is_ready())
        return;
    struct sea_critical_section section;
    sea_lock(&section);
    sea_code_modules_changed();
    sea_unlock(&section);
}

bool sea_is_recording(void)
{
    struct sea_thread *thread = sea_native_enter();
    if (!thread)
        return false;
    bool is_recording = thread->groups | thread->always_mirrored;
    sea_leave(thread);
    return is_recording;
}

sea_status sea_muted(sea_handle function)
{
    if (!function || !sea_native_is_ready())
        return sea_native_refuse(SEA_ERROR_NULL);
    struct sea_muted_definition muted = { sea_label_domain(function), sea_label_name(function) };
    if (sea_is_spelled(function))
        muted.name = sea_text_id(SEA_DEFINE_STRING, sea_text_of(muted.name));
    return sea_intern(SEA_DEFINE_MUTED, &muted, sizeof(muted), NULL) ? SEA_OK : sea_native_refuse(SEA_ERROR_LIMIT);
}

/* `about` has the domain and the scope of the arguments, and perhaps an id. */
static sea_status write_arguments(struct sea_thread *thread, struct sea_record about, const sea_argument *arguments,
                                  size_t count)
{
    if (count && !arguments)
        return sea_native_refuse(SEA_ERROR_NULL);
    if (!sea_wants(thread, SEA_GROUP_METADATA, sea_label_domain(about.label)))
        return SEA_OK;
    sea_status result = SEA_OK;
    for (const sea_argument *argument = arguments; argument < arguments + count; argument++) {
        sea_variant value = argument->value;
        sea_status status =
            argument->key ? sea_native_check(&value, SEA_MAX_TEXT_BYTES) : sea_native_refuse(SEA_ERROR_NULL);
        if (status != SEA_OK) {
            result = status;
            continue;
        }
        struct sea_record record = about;
        record.label = sea_label(sea_label_domain(about.label), sea_label_name(argument->key));
        sea_put_value(&record, value);
        sea_ring_write(thread, &record);
    }
    return result;
}

/* A task's argument has no time of its own, so this reads no clock. It stops before the first that needs more care. */
static size_t write_numbers(struct sea_thread *thread, uint32_t domain, const sea_argument *arguments, size_t count)
{
    enum { WORDS = 3, MOST = 64 };
    if (!arguments || count > MOST || !thread->keeps_every_task ||
        !sea_ring_has_room(thread, (uint32_t)count * WORDS) || !sea_wants(thread, SEA_GROUP_METADATA, domain))
        return 0;
    uint64_t *end = thread->cursor, in_domain = sea_label(domain, 0);
    /* As at a task's begin, which sends for too little of the ring for a task with arguments. */
    __builtin_prefetch(end + 40, 1);
    __builtin_prefetch(end + 48, 1);
    __builtin_prefetch(end + 56, 1);
    const sea_argument *argument = arguments;
    for (; argument < arguments + count; argument++) {
        uint32_t type = argument->value.type;
        if (!argument->key || sea_is_spelled(argument->key) || type == SEA_TYPE_NONE || sea_type_has_bytes(type))
            break;
        const struct sea_record record = { SEA_RECORD_ARG, SEA_ARG_VARIANT(sea_wire_variant(type), SEA_SCOPE_TASK),
                                           SEA_FIELD_VALUE,
                                           .label = in_domain | sea_label(0, sea_label_name(argument->key)),
                                           .value = argument->value.as.u };
        end = sea_record_encode(end, &record, 0);
    }
    sea_ring_commit(thread, end, 0);
    return (size_t)(argument - arguments);
}

sea_status sea_arguments(const sea_argument *arguments, size_t count)
{
    struct sea_thread *thread = sea_native_enter();
    if (!thread)
        return SEA_ERROR_BUSY;
    sea_status status = SEA_ERROR_UNBALANCED;
    if (thread->depth) {
        const struct sea_record about = { SEA_RECORD_ARG, SEA_ARG_VARIANT(0, SEA_SCOPE_TASK),
                                          .label = thread->stack[sea_shadowed(thread->depth) - 1] };
        size_t done = write_numbers(thread, sea_label_domain(about.label), arguments, count);
        status =
            done < count ? write_arguments(thread, about, done ? arguments + done : arguments, count - done) : SEA_OK;
    }
    sea_leave(thread);
    return status == SEA_ERROR_UNBALANCED ? sea_native_refuse(status) : status;
}

/* Writes the record and then its arguments, if a session wants it. */
static sea_status emit_with(struct sea_record record, enum sea_scope scope, const sea_argument *arguments, size_t count)
{
    struct sea_thread *thread = record.label ? sea_native_enter() : NULL;
    if (!thread)
        return record.label ? SEA_ERROR_BUSY : sea_native_refuse(SEA_ERROR_NULL);
    sea_status status = SEA_OK;
    if (sea_wants(thread, sea_record_group(record.kind, record.variant), sea_label_domain(record.label))) {
        sea_ring_write(thread, &record);
        record.kind = SEA_RECORD_ARG;
        record.fields &= SEA_FIELD_ID;
        record.variant = SEA_ARG_VARIANT(0, scope);
        status = write_arguments(thread, record, arguments, count);
    }
    sea_leave(thread);
    return status;
}

sea_status sea_instant(sea_handle name, const sea_argument *arguments, size_t count)
{
    return emit_with((struct sea_record){ SEA_RECORD_MARKER, SEA_SCOPE_THREAD, .label = name }, SEA_SCOPE_MARKER,
                     arguments, count);
}

static struct sea_record range_record(uint32_t kind, sea_handle name, uint64_t id)
{
    return (struct sea_record){ kind, SEA_SPAN_OVERLAPPED, SEA_FIELD_ID, .label = name,
                                .id = { id, 1, SEA_NATIVE_ID } };
}

sea_status sea_range_begin(sea_handle name, uint64_t id, const sea_argument *arguments, size_t count)
{
    struct sea_record record = range_record(SEA_RECORD_SPAN_BEGIN, name, id);
    sea_span_note_begin(&record, 0);
    return emit_with(record, SEA_SCOPE_TASK, arguments, count);
}

sea_status sea_range_end(sea_handle name, uint64_t id)
{
    struct sea_record record = range_record(SEA_RECORD_SPAN_END, name, id);
    sea_span_note_end(&record);
    return emit_with(record, SEA_SCOPE_TASK, NULL, 0);
}

sea_status sea_lock_step(sea_lock_event event, const void *lock, sea_handle name)
{
    _Static_assert((int)SEA_LOCK_RELEASING == (int)SEA_SYNC_RELEASING, "the steps are in the same order");
    if ((unsigned)event > SEA_LOCK_RELEASING)
        return sea_native_refuse(SEA_ERROR_TYPE);
    const struct sea_record record = { SEA_RECORD_SYNC_OBJECT, event, SEA_FIELD_VALUE, .label = name,
                                       .value = (uintptr_t)lock };
    return emit_with(record, SEA_SCOPE_TASK, NULL, 0);
}

sea_status sea_lock_note(sea_lock_event event, const void *lock, const char *name)
{
    return name ? sea_lock_step(event, lock, sea_native_label(name)) : sea_native_refuse(SEA_ERROR_NULL);
}

sea_status sea_heap_step(sea_heap_event event, sea_handle allocator, const void *block, size_t bytes)
{
    _Static_assert((int)SEA_BLOCK_NOT_MOVED == (int)SEA_HEAP_NOT_MOVED, "the steps are in the same order");
    if (!allocator || (unsigned)event > SEA_BLOCK_NOT_MOVED)
        return sea_native_refuse(allocator ? SEA_ERROR_TYPE : SEA_ERROR_NULL);
    struct sea_thread *thread = sea_native_enter();
    if (!thread)
        return SEA_ERROR_BUSY;
    if (sea_wants(thread, SEA_GROUP_HEAP, sea_label_domain(allocator))) {
        struct sea_record record = { SEA_RECORD_HEAP, event, SEA_FIELD_ID, .label = allocator,
                                     .id = { (uintptr_t)block, bytes } };
        if ((event == SEA_BLOCK_ALLOCATED || event == SEA_BLOCK_MOVED) &&
            (thread->groups & SEA_GROUP_BIT(SEA_GROUP_STACKS)) && (record.stack = sea_code_stack(SEA_CALLER)))
            record.fields |= SEA_FIELD_PLACE;
        sea_ring_write(thread, &record);
    }
    sea_leave(thread);
    return SEA_OK;
}

sea_status sea_set_thread_name(const char *name)
{
    uint32_t id = sea_label_name(sea_native_defined_label(name));
    struct sea_thread *thread = id ? sea_enter() : NULL;
    if (!thread)
        return id ? SEA_ERROR_BUSY : SEA_ERROR_NULL;
    if (thread->name != id) {
        thread->slot->context.name = thread->name = id;
        sea_ring_sync_now(thread);
    }
    sea_leave(thread);
    return SEA_OK;
}
