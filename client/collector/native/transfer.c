/* A region's begin or end together with its message. Each reads the clock once and publishes its records at once. In
 * any but the usual case, it makes the separate calls. */
#include "client/collector/core/nesting.h"
#include "client/collector/native/native.h"

enum { SEND_WORDS = 8, VALUE_WORDS = 3, MOST_ARGUMENTS = 16, LINE_WORDS = 8, PREFETCHED_WORDS = 64 };

SEA_INLINE bool is_short(sea_handle handle)
{
    return sea_likely(handle) && sea_likely(!(handle & ~sea_short_label(SEA_SHORT_DOMAINS - 1, SEA_MAX_NAMES - 1)));
}

/* Whether the region's step, and so many words of records of these groups, can be written with no further test. */
SEA_INLINE bool is_usual(const struct sea_thread *thread, sea_handle region, uint32_t groups, size_t words)
{
    return is_short(region) && sea_is_current(thread) && sea_likely(!thread->measures_cpu) &&
           sea_likely((uintptr_t)thread->cursor + words * sizeof(uint64_t) < (uintptr_t)thread->task_limit) &&
           sea_likely((thread->groups & groups) == groups) &&
           sea_likely(!sea_domain_is_off(thread, sea_short_domain(region)));
}

/* The daemon's core has read the ring last. A thread without a ring has a null cursor. */
SEA_INLINE void prefetch_ring(const struct sea_thread *thread)
{
    uintptr_t ahead = (uintptr_t)thread->cursor + PREFETCHED_WORDS * sizeof(uint64_t);
    __builtin_prefetch((const void *)ahead, 1);
    __builtin_prefetch((const void *)(ahead + LINE_WORDS * sizeof(uint64_t)), 1);
}

SEA_INLINE bool try_begin(struct sea_thread *thread, sea_handle region, const struct sea_record *send)
{
    if (!is_usual(thread, region, SEA_GROUP_BIT(SEA_GROUP_RELATION), SEND_WORDS) || !is_short(send->label) ||
        sea_unlikely(sea_domain_is_off(thread, sea_short_domain(send->label))) ||
        sea_unlikely(thread->depth >= SEA_SHADOW_DEPTH) ||
        !sea_try_short_record(thread, (struct sea_nesting_step){ SEA_TAG_BEGIN, region, .place = thread->depth }))
        return false;
    sea_ring_append(thread, send, 0);
    return true;
}

SEA_STEP_ENTRY sea_status sea_begin_sending(sea_handle region, sea_handle name, uint64_t message_id, uint64_t bytes,
                                            int32_t to)
{
    struct sea_thread *thread = sea_claim_briefly();
    if (sea_likely(thread)) {
        const struct sea_record send = sea_send_record(name, message_id, bytes, &(const int32_t){ to }, 1);
        prefetch_ring(thread);
        bool is_done = try_begin(thread, region, &send);
        sea_leave_briefly(thread);
        if (sea_likely(is_done))
            return SEA_OK;
    }
    sea_status status = sea_native_begin_handle(region, 0, SEA_CALLER);
    return status == SEA_OK ? sea_send(name, message_id, bytes, &(const int32_t){ to }, 1) : status;
}

SEA_INLINE bool try_end(struct sea_thread *thread, sea_handle region, uint64_t message_id,
                        const sea_argument *arguments, size_t count)
{
    const struct sea_nesting_step step = { SEA_TAG_END, region, .place = thread->depth - 1 };
    if (!is_usual(thread, region, SEA_GROUP_BIT(SEA_GROUP_RELATION) | SEA_GROUP_BIT(SEA_GROUP_METADATA),
                  (count + 1) * VALUE_WORDS) ||
        sea_unlikely(step.place >= SEA_SHADOW_DEPTH) || sea_unlikely(thread->stack[step.place] != region))
        return false;
    uint64_t now = sea_cycles(), delta = now - thread->last_ticks, *end = thread->cursor;
    if (sea_unlikely(delta > SEA_MAX_DELTA))
        return false;
    const uint64_t in_domain = sea_short_label(sea_short_domain(region), 0),
                   names = sea_short_label(0, SEA_MAX_NAMES - 1);
    if (message_id)
        end = sea_record_encode(end,
                                &(struct sea_record){ SEA_RECORD_MESSAGE, SEA_MESSAGE_END, SEA_FIELD_VALUE,
                                                      .label = in_domain, .value = message_id },
                                0);
    for (size_t i = 0; i < count; i++) {
        if (!is_short(arguments[i].key) || sea_unlikely(arguments[i].value.type != SEA_TYPE_INT))
            return false;
        end = sea_record_encode(end,
                                &(struct sea_record){ SEA_RECORD_ARG, SEA_ARG_VARIANT(SEA_WIRE_INT, SEA_SCOPE_TASK),
                                                      SEA_FIELD_VALUE, .label = in_domain | (arguments[i].key & names),
                                                      .value = arguments[i].value.as.u },
                                0);
    }
    *end++ = sea_short_record(SEA_TAG_END, region, 0);
    *thread->cursor += delta << SEA_DELTA_SHIFT;
    thread->last_ticks = now;
    sea_finish_step(thread, thread->slot, step);
    sea_ring_publish(thread, thread->slot, end);
    return true;
}

SEA_STEP_ENTRY sea_status sea_end_with(sea_handle region, uint64_t message_id, const sea_argument *arguments,
                                       size_t count)
{
    struct sea_thread *thread =
        sea_likely(count <= MOST_ARGUMENTS && (arguments || !count)) ? sea_claim_briefly() : NULL;
    if (sea_likely(thread)) {
        prefetch_ring(thread);
        bool is_done = try_end(thread, region, message_id, arguments, count);
        sea_leave_briefly(thread);
        if (sea_likely(is_done))
            return SEA_OK;
    }
    sea_status received = message_id ? sea_receive(message_id) : SEA_OK;
    sea_status described = count ? sea_arguments(arguments, count) : SEA_OK, ended = sea_end(region);
    return ended != SEA_OK ? ended : described != SEA_OK ? described : received;
}
