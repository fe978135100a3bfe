/* Calls that mean nothing in a trace. They are counted, so that their absence is explained. */
#include "client/collector/core/thread.h"
#include "client/collector/itt/calls/bind.h"

static void model(void)
{
    sea_tally(SEA_TALLY_IGNORED_MODEL);
}

static void suppress(void)
{
    sea_tally(SEA_TALLY_IGNORED_SUPPRESS);
}

static void memory(void)
{
    sea_tally(SEA_TALLY_IGNORED_MEMORY);
}

/* LLVM's OpenMP aborts the program if stack_caller_create() returns null. */
static const void *stitch(void)
{
    static const char caller;
    sea_tally(SEA_TALLY_IGNORED_STITCH);
    return &caller;
}

static int other(void)
{
    sea_tally(SEA_TALLY_IGNORED_OTHER);
    return 0;
}

const struct sea_binding sea_ignored_bindings[] = {
    SEA_BIND_AS(model_site_begin, model),
    SEA_BIND_AS(model_site_end, model),
    SEA_BIND_AS(model_task_begin, model),
    SEA_BIND_AS(model_task_end, model),
    SEA_BIND_AS(model_lock_acquire, model),
    SEA_BIND_AS(model_lock_release, model),
    SEA_BIND_AS(model_record_allocation, model),
    SEA_BIND_AS(model_record_deallocation, model),
    SEA_BIND_AS(model_induction_uses, model),
    SEA_BIND_AS(model_reduction_uses, model),
    SEA_BIND_AS(model_observe_uses, model),
    SEA_BIND_AS(model_clear_uses, model),
    SEA_BIND_AS(model_site_beginA, model),
    SEA_BIND_AS(model_site_beginAL, model),
    SEA_BIND_AS(model_task_beginA, model),
    SEA_BIND_AS(model_task_beginAL, model),
    SEA_BIND_AS(model_iteration_taskA, model),
    SEA_BIND_AS(model_iteration_taskAL, model),
    SEA_BIND_AS(model_site_end_2, model),
    SEA_BIND_AS(model_task_end_2, model),
    SEA_BIND_AS(model_lock_acquire_2, model),
    SEA_BIND_AS(model_lock_release_2, model),
    SEA_BIND_AS(model_aggregate_task, model),
    SEA_BIND_AS(model_disable_push, model),
    SEA_BIND_AS(model_disable_pop, model),
    SEA_BIND_AS(suppress_push, suppress),
    SEA_BIND_AS(suppress_pop, suppress),
    SEA_BIND_AS(suppress_mark_range, suppress),
    SEA_BIND_AS(suppress_clear_range, suppress),
    SEA_BIND_AS(memory_read, memory),
    SEA_BIND_AS(memory_write, memory),
    SEA_BIND_AS(memory_update, memory),
    SEA_BIND_AS(heap_internal_access_begin, memory),
    SEA_BIND_AS(heap_internal_access_end, memory),
    SEA_BIND_AS(heap_record_memory_growth_begin, memory),
    SEA_BIND_AS(heap_record_memory_growth_end, memory),
    SEA_BIND_AS(heap_reset_detection, memory),
    SEA_BIND_AS(heap_record, memory),
    SEA_BIND_AS(stack_caller_create, stitch),
    SEA_BIND_AS(stack_caller_destroy, stitch),
    SEA_BIND_AS(stack_callee_enter, stitch),
    SEA_BIND_AS(stack_callee_leave, stitch),
    SEA_BIND_AS(enable_attach, other),
    SEA_BIND_AS(state_get, other),
    SEA_BIND_AS(state_set, other),
    SEA_BIND_AS(obj_mode_set, other),
    SEA_BIND_AS(thr_mode_set, other),
    SEA_BIND_AS(pt_region_create, other),
    SEA_BIND_AS(av_save, other),
    { 0 },
};
