/* Messages, and the other calls that describe a moment. */
#include "client/collector/native/native.h"

enum { MAX_DESTINATIONS = SEA_MAX_TEXT_BYTES / sizeof(int32_t) };

uint64_t sea_message_id(void)
{
    struct sea_thread *thread = sea_native_enter();
    if (!thread)
        return 0;
    uint64_t id = sea_native_new_id(thread);
    sea_leave(thread);
    return id;
}

static struct sea_record step(enum sea_message_step which, const char *name, uint64_t id)
{
    return (struct sea_record){ SEA_RECORD_MESSAGE, which, SEA_FIELD_VALUE, .label = sea_native_label(name),
                                .value = id };
}

static sea_status emit(const struct sea_record *record)
{
    return record->label ? sea_native_emit(record) : SEA_ERROR_NULL;
}

/* The usual send, for which the record's layout is known here. */
static sea_status send_to_one(sea_handle name, uint64_t id, uint64_t bytes, const int32_t *to)
{
    struct sea_thread *thread = sea_native_enter();
    if (!thread)
        return SEA_ERROR_BUSY;
    const struct sea_record record = sea_send_record(name, id, bytes, to, 1);
    if (sea_needs_record(thread, SEA_GROUP_RELATION, sea_label_domain(name)))
        sea_ring_write(thread, &record);
    sea_leave(thread);
    return SEA_OK;
}

sea_status sea_send(sea_handle name, uint64_t message_id, uint64_t bytes, const int32_t *to, int count)
{
    if (name && to && count == 1)
        return send_to_one(name, message_id, bytes, to);
    if (!name || !sea_native_is_ready())
        return sea_native_refuse(SEA_ERROR_NULL);
    if (count < SEA_BROADCAST || (count > 0 && !to))
        return sea_native_refuse(count < 0 ? SEA_ERROR_TYPE : SEA_ERROR_NULL);
    /* Without its list of ranks, such a message still reaches each of its receivers. */
    if (count > MAX_DESTINATIONS)
        sea_native_refuse(SEA_ERROR_LIMIT);
    bool is_broadcast = count == SEA_BROADCAST || count > MAX_DESTINATIONS;
    struct sea_record record = sea_send_record(name, message_id, bytes, to, is_broadcast ? 0 : (uint32_t)count);
    record.variant = is_broadcast ? SEA_MESSAGE_BROADCAST : SEA_MESSAGE_SEND;
    return emit(&record);
}

sea_status sea_message_send(const char *name, uint64_t id, uint64_t bytes, const int32_t *to, int count)
{
    return sea_send(name ? sea_native_label(name) : 0, id, bytes, to, count);
}

sea_status sea_message_enqueue(uint64_t id)
{
    const struct sea_record record = step(SEA_MESSAGE_ENQUEUE, "", id);
    return emit(&record);
}

sea_status sea_message_dequeue(uint64_t id)
{
    const struct sea_record record = step(SEA_MESSAGE_DEQUEUE, "", id);
    return emit(&record);
}

sea_status sea_message_begin(const char *name, uint64_t id)
{
    const struct sea_record record = step(SEA_MESSAGE_PROCESS, "", id);
    return sea_native_begin(SEA_SITE_MESSAGE, name, &record, SEA_CALLER);
}

sea_status sea_mark(const char *name)
{
    return emit(&(struct sea_record){ SEA_RECORD_MARKER, SEA_SCOPE_GLOBAL, .label = sea_native_label(name) });
}

sea_status sea_note(const char *text)
{
    sea_variant value = sea_of_string(text);
    struct sea_record record = { SEA_RECORD_ARG, SEA_ARG_VARIANT(0, SEA_SCOPE_THREAD),
                                 .label = sea_native_label("note") };
    if (!record.label || sea_native_check(&value, SEA_MAX_TEXT_BYTES) != SEA_OK)
        return SEA_ERROR_NULL;
    sea_put_value(&record, value);
    return emit(&record);
}
