#include "formats/etw/event.h"

#include "base/memory.h"
#include "base/units.h"
#include "storage/format/model.h"

void sea_etw_extend(struct sea_etw_event *event, unsigned type, struct sea_bytes data)
{
    struct sea_cursor in = sea_cursor_of(data);
    if (type == SEA_ETW_RELATED_ACTIVITY) {
        event->related_activity = sea_etw_guid(&in);
    } else if (type == SEA_ETW_SCHEMA) {
        event->schema = data;
    } else if (type == SEA_ETW_TRAITS) {
        event->traits = data;
    } else if (type == SEA_ETW_STACK_32 || type == SEA_ETW_STACK_64) {
        sea_get_bytes(&in, 8); /* pairs the kernel's half of a stack with the program's */
        event->stack = sea_get_bytes(&in, sea_cursor_left(&in));
        event->frame_bytes = type == SEA_ETW_STACK_32 ? 4 : 8;
    }
}

static uint64_t ns_of(uint64_t ticks, uint64_t rate)
{
    uint64_t seconds = ticks / rate;
    if (seconds >= SEA_MAX_TIME / SEA_NS_PER_SECOND)
        return SEA_MAX_TIME;
    return seconds * SEA_NS_PER_SECOND + ticks % rate * SEA_NS_PER_SECOND / rate;
}

int64_t sea_etw_ns(const struct sea_etw_clock *clock, int64_t ticks)
{
    enum { USUAL_RATE = 10000000 }; /* which needs no division */
    bool is_before = ticks < clock->zero_ticks;
    uint64_t since = (uint64_t)ticks - (uint64_t)clock->zero_ticks, rate = (uint64_t)clock->ticks_per_second;
    since = is_before ? -since : since;
    uint64_t ns = rate == USUAL_RATE && since < SEA_MAX_TIME / 128 ? since * (SEA_NS_PER_SECOND / USUAL_RATE)
                                                                   : ns_of(since, rate);
    return is_before ? -(int64_t)ns : (int64_t)ns;
}
