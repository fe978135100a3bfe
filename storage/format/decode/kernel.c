/* A thread's states and tracepoints, which lie whole in the ops column. */
#include "storage/format/decode/decode.h"

#include "storage/format/kernel_op.h"

struct sea_cursor sea_decode_kernel_op(struct sea_batch *batch, struct sea_event *event, uint64_t elapsed,
                                       struct sea_cursor ops)
{
    struct sea_kernel_op op = sea_get_kernel_op(&ops, event->label);
    elapsed = sea_kernel_op_elapsed(&op, &batch->scratch->forecast, event->ts, elapsed);
    uint64_t dur = op.operand & SEA_STATE_HAS_DURATION ? sea_get_varint(&ops) : op.operand ? elapsed : 0;
    ops.is_broken |= !sea_fill_kernel_event(event, &op, (int64_t)((uint64_t)event->ts + elapsed), dur);
    event->detail = (uint32_t)arrlenu(batch->kernel);
    arrput(batch->kernel, op.detail);
    return ops;
}
