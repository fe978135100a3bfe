#include "formats/etw/compact.h"

#include "formats/etw/classes.h"
#include "formats/etw/event.h"

enum form { IDLE_SHORT, IDLE, LITE, FULL };
enum { FORM_BITS = 2, TABLE_THREADS = 16, WAITING = 5 };

/* A PERFINFO_TRACE_HEADER and as much of a CSwitch as is known. */
struct record {
    uint16_t version, marker, size;
    uint8_t opcode, group;
    int64_t ticks;
    uint32_t next_tid, previous_tid;
    uint8_t next_priority, previous_priority, unused[2], wait_reason, wait_mode, state, ideal_cpu;
};
_Static_assert(sizeof(struct record) == SEA_ETW_CSWITCH_RECORD_BYTES, "it has no padding");

/* Six bits hold either a reason to wait or, past the last of those, a state. Windows has gained reasons over time: this
 * is MaximumWaitReason in the symbols of its kernels, as the Vergilius Project lists them from Vista to build 26100. */
static unsigned wait_reasons_of(uint32_t build)
{
    return build < 9200 ? 37 : build < 16299 ? 39 : build < 22000 ? 40 : build < 22621 ? 41 : build < 26100 ? 42 : 43;
}

/* The next thread's priority is the one with which it leaves. */
static void follow_with(struct sea_etw_compact *cpu, struct sea_etw_compact next, const struct sea_etw_expansion *to)
{
    enum { VERSION = 2, PERFINFO_64_MARKER = 0xc011 };
    struct record record = {
        VERSION,
        PERFINFO_64_MARKER,
        sizeof(record),
        SEA_ETW_CSWITCH,
        SEA_ETW_THREAD,
        cpu->ticks,
        next.tid,
        cpu->tid,
        next.priority,
        cpu->priority,
        .wait_reason = cpu->wait_reason,
        .state = cpu->state,
    };
    if (cpu->is_waiting)
        to->put(to->context, cpu->ticks, (struct sea_bytes){ (const uint8_t *)&record, sizeof(record) });
    *cpu = next;
}

void sea_etw_end_expansion(struct sea_etw_compact *cpu, const struct sea_etw_expansion *to)
{
    follow_with(cpu, (struct sea_etw_compact){ 0 }, to);
}

static unsigned take_bits(uint64_t *bits, unsigned count)
{
    unsigned taken = (unsigned)*bits & ((1U << count) - 1);
    *bits >>= count;
    return taken;
}

/* PERFINFO_CCSWAP_BUFFER, and then switches in four forms, as Geoff Chappell's study of that structure has them. */
bool sea_etw_expand(struct sea_etw_compact *cpu, struct sea_bytes batch, const struct sea_etw_expansion *to)
{
    static const uint8_t form_bytes[] = { 2, 4, 4, 8 };
    struct sea_cursor in = sea_cursor_of(batch);
    uint64_t ticks = sea_get_number(&in, 8);
    const uint8_t *tids = sea_get_bytes(&in, 4 * TABLE_THREADS).at;
    const uint8_t *base_priorities = sea_get_bytes(&in, TABLE_THREADS).at;
    unsigned wait_reasons = wait_reasons_of(to->windows_build);
    while (sea_cursor_left(&in)) {
        enum form form = *in.at & FULL;
        uint64_t bits = sea_get_number(&in, form_bytes[form]) >> FORM_BITS;
        if (in.is_broken)
            break;
        struct sea_etw_compact change = { true };
        if (form == LITE || form == FULL) {
            ticks += form == FULL ? take_bits(&bits, 30) : 0;
            unsigned thread = take_bits(&bits, 4), boost = form == LITE ? take_bits(&bits, 3) : 0;
            unsigned state = take_bits(&bits, 6);
            change.tid = (uint32_t)sea_number_at(tids + 4 * thread, 4);
            change.priority = (uint8_t)(form == FULL ? take_bits(&bits, 5) : base_priorities[thread] + boost);
            change.state = (uint8_t)(state < wait_reasons ? WAITING : state - wait_reasons);
            change.wait_reason = (uint8_t)state;
        }
        ticks += form == FULL ? 0 : bits;
        change.ticks = (int64_t)ticks;
        follow_with(cpu, change, to);
    }
    return !in.is_broken;
}
