/* kernel_op.h: reads a state or a tracepoint from the untrusted bytes of the ops column. */
#pragma once

#include "storage/format/chunk_cursor.h"

struct sea_kernel_op {
    uint32_t operand; /* 0 for a tracepoint */
    uint32_t label;   /* of a tracepoint */
    struct sea_kernel_detail detail;
};

/* Reads what follows the operand, up to a state's duration. */
SEA_HOT struct sea_kernel_op sea_get_kernel_op(struct sea_cursor *ops, uint32_t operand)
{
    uint64_t cpu = sea_get_varint(ops);
    struct sea_kernel_op op = { operand, .detail.cpu = (uint16_t)cpu };
    ops->is_broken |= cpu >= SEA_MAX_CPUS;
    if (!operand) {
        op.label = (uint32_t)(sea_get_varint(ops) >> SEA_OP_BITS);
        return op;
    }
    struct sea_kernel_detail *detail = &op.detail;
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
    return op;
}

/* The same with the operand. Any other kind of op breaks the cursor. */
SEA_HOT struct sea_kernel_op sea_get_only_kernel_op(struct sea_cursor *ops)
{
    uint64_t word = sea_get_varint(ops);
    ops->is_broken |= (word & ((1 << SEA_OP_BITS) - 1)) != SEA_OP_KERNEL;
    return sea_get_kernel_op(ops, (uint32_t)(word >> SEA_OP_BITS));
}

/* The time since the op before, which was at `previous_ts`. `time` is from the times column. */
SEA_HOT uint64_t sea_kernel_op_elapsed(const struct sea_kernel_op *op, struct sea_forecast *forecasts,
                                       int64_t previous_ts, uint64_t time)
{
    if (!previous_ts)
        *forecasts = (struct sea_forecast){ 0 };
    if (!(op->operand & SEA_STATE_IS_PREDICTED))
        return time;
    uint64_t *forecast = sea_forecast_for(forecasts, &op->detail), elapsed = *forecast + (uint64_t)sea_unzigzag(time);
    *forecast = sea_next_forecast(*forecast, elapsed);
    return elapsed;
}

/* Returns false if its times are out of bounds. */
SEA_HOT bool sea_fill_kernel_event(struct sea_event *event, const struct sea_kernel_op *op, int64_t end_ts,
                                   uint64_t dur)
{
    bool is_sound = sea_is_time(end_ts) && dur <= (uint64_t)(end_ts + SEA_MAX_TIME);
    event->type = !op->operand ? SEA_KERNEL : op->detail.state == SEA_RUNNING ? SEA_SCHED : SEA_OFF_CPU;
    event->label = op->label;
    event->incomplete = op->operand >> SEA_STATE_INCOMPLETE_SHIFT & (SEA_NO_BEGIN | SEA_NO_END);
    event->dur = is_sound ? (int64_t)dur : 0;
    event->ts = is_sound ? end_ts - event->dur : 0;
    return is_sound;
}
