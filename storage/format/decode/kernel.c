/* A thread's states and tracepoints, which lie whole in the ops column. */
#include "storage/format/decode/decode.h"

static void read_state(struct sea_event *event, struct sea_kernel_detail *detail, uint32_t operand,
                       struct sea_cursor *ops)
{
    uint8_t outcome = operand >> SEA_STATE_OUTCOME_SHIFT & ((1 << SEA_STATE_BITS) - 1);
    detail->state = operand & ((1 << SEA_STATE_BITS) - 1);
    if (detail->state <= SEA_RUNNABLE)
        detail->peer = (uint32_t)sea_get_varint(ops);
    if (detail->state == SEA_RUNNING) {
        detail->priority = (int16_t)sea_unzigzag(sea_get_varint(ops));
        detail->end_state = outcome;
        detail->takes_over = operand & SEA_STATE_TAKES_OVER;
        detail->hands_over = operand & SEA_STATE_HANDS_OVER;
    } else {
        detail->cause = outcome;
    }
    ops->is_broken |= detail->state == SEA_UNKNOWN_STATE || detail->state >= SEA_DEAD || detail->end_state > SEA_DEAD ||
                      detail->cause > SEA_PREEMPTED;
    event->type = detail->state == SEA_RUNNING ? SEA_SCHED : SEA_OFF_CPU;
    event->incomplete = operand >> SEA_STATE_INCOMPLETE_SHIFT & (SEA_NO_BEGIN | SEA_NO_END);
}

struct sea_cursor sea_decode_kernel_op(struct sea_batch *batch, struct sea_event *event, uint64_t elapsed,
                                       struct sea_cursor ops)
{
    uint32_t operand = event->label;
    uint64_t cpu = sea_get_varint(&ops), dur = 0;
    struct sea_kernel_detail detail = { .cpu = (uint16_t)cpu };
    if (!event->ts)
        batch->scratch->forecast = (struct sea_forecast){ 0 };
    event->type = SEA_KERNEL;
    event->label = operand ? 0 : (uint32_t)(sea_get_varint(&ops) >> SEA_OP_BITS);
    if (operand) {
        read_state(event, &detail, operand, &ops);
        if (operand & SEA_STATE_IS_PREDICTED) {
            uint64_t *forecast = sea_forecast_for(&batch->scratch->forecast, &detail);
            elapsed = *forecast + (uint64_t)sea_unzigzag(elapsed);
            *forecast = sea_next_forecast(*forecast, elapsed);
        }
        dur = operand & SEA_STATE_HAS_DURATION ? sea_get_varint(&ops) : elapsed;
    }
    int64_t end_ts = (int64_t)((uint64_t)event->ts + elapsed);
    ops.is_broken |= cpu >= SEA_MAX_CPUS || !sea_is_time(end_ts) || dur > (uint64_t)(end_ts + SEA_MAX_TIME);
    event->dur = ops.is_broken ? 0 : (int64_t)dur;
    event->ts = ops.is_broken ? 0 : end_ts - event->dur;
    event->detail = (uint32_t)arrlenu(batch->kernel);
    arrput(batch->kernel, detail);
    return ops;
}
