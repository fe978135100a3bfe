/* CSwitch and ReadyThread, which are most of a kernel's trace, are read without a layout. */
#include "formats/etw/classes.h"
#include "formats/etw/decoder_private.h"

enum { CSWITCH_BYTES = 16, NEXT_PRIORITY_AT = 8, PREVIOUS_PRIORITY_AT = 9, WAIT_REASON_AT = 12, STATE_AT = 14 };
enum { READY_BYTES = 8, READY_FLAGS_AT = 6, READIED_BY_DPC = 0x1 };

/* Of KTHREAD_STATE. In all others a thread could go on. */
enum { TERMINATED = 4, WAITING, STACK_PAGED_OUT, WAITING_AT_GATE = 8, PROCESS_SWAPPED_OUT };

/* Of KWAIT_REASON. */
#define BIT(reason) (UINT64_C(1) << (reason))
#define SUSPENSIONS (BIT(5) | BIT(12))
#define PAGING (BIT(1) | BIT(2) | BIT(8) | BIT(9) | BIT(18) | BIT(19) | BIT(39))

static enum sea_state state_of(unsigned state, unsigned wait_reason)
{
    uint64_t reason = wait_reason < 64 ? BIT(wait_reason) : 0;
    switch (state) {
    case TERMINATED:
        return SEA_DEAD;
    case WAITING:
    case WAITING_AT_GATE:
        return reason & SUSPENSIONS ? SEA_STOPPED : reason & PAGING ? SEA_UNINTERRUPTIBLE : SEA_SLEEPING;
    case STACK_PAGED_OUT:
    case PROCESS_SWAPPED_OUT:
        return SEA_UNINTERRUPTIBLE;
    default:
        return SEA_RUNNABLE;
    }
}

/* Windows's normal 8 becomes 120, and less is higher. */
static int16_t priority_of(uint8_t windows_priority)
{
    return (int16_t)(128 - windows_priority);
}

static void tell_switch(struct sea_etw_decoder *decoder, const uint8_t *payload, int64_t ts, uint16_t cpu)
{
    struct sea_etw_switch change = {
        (uint32_t)sea_number_at(payload + 4, 4),
        (uint32_t)sea_number_at(payload, 4),
        state_of(payload[STATE_AT], payload[WAIT_REASON_AT]),
        priority_of(payload[PREVIOUS_PRIORITY_AT]),
        priority_of(payload[NEXT_PRIORITY_AT]),
        cpu,
    };
    decoder->running[cpu] = change.next_tid;
    decoder->sink->change(decoder->context, ts, &change);
}

static void tell_wake(struct sea_etw_decoder *decoder, const struct sea_etw_event *event, int64_t ts, uint16_t cpu)
{
    const uint8_t *payload = event->payload.at;
    struct sea_etw_wake wake = { (uint32_t)sea_number_at(payload, 4),
                                 event->tid == SEA_ETW_NO_ID ? decoder->running[cpu] : event->tid, SEA_WOKEN, cpu };
    void *is_new = sea_map_find(&decoder->new_threads, &wake.tid, sizeof(wake.tid));
    if (is_new) {
        sea_map_remove(&decoder->new_threads, is_new);
        wake.cause = SEA_FORKED;
    } else if (payload[READY_FLAGS_AT] & READIED_BY_DPC) {
        wake.cause = SEA_WOKEN_BY_INTERRUPT;
    }
    decoder->sink->wake(decoder->context, ts, &wake);
}

bool sea_etw_schedule(struct sea_etw_decoder *decoder, const struct sea_etw_event *event, int64_t ts)
{
    uint16_t cpu = event->cpu % SEA_MAX_CPUS;
    if (event->opcode == SEA_ETW_CSWITCH && event->payload.size >= CSWITCH_BYTES)
        tell_switch(decoder, event->payload.at, ts, cpu);
    else if (event->opcode == SEA_ETW_READY_THREAD && event->payload.size >= READY_BYTES)
        tell_wake(decoder, event, ts, cpu);
    else
        return false;
    return true;
}
