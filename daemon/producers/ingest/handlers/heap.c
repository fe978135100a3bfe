/* Allocations: a row for each, a counter of live bytes for each domain, and totals on the enclosing task. */
#include "daemon/producers/ingest/private.h"

enum { MAX_BLOCKS = 1 << 22 };
#define MAX_BLOCK_BYTES (UINT64_C(1) << 40)

struct heap {
    int64_t live_bytes;
    uint32_t label, track;
};

/* Pools hand out parts of what malloc gave them, so one address may be live in several domains. */
struct block_key {
    uint64_t address, domain;
};

struct task_totals {
    int64_t id;
    uint32_t depth;
    uint64_t allocated, freed;
};

struct sea_heap_thread {
    struct task_totals *tasks;
    uint64_t moving_from;
    int64_t moving_bytes; /* -1 if the block is not known */
};

static struct heap *heap_of(struct sea_ingest *ingest, uint32_t domain)
{
    const char *name = sea_ingest_defined(ingest, SEA_DEFINE_DOMAIN, domain);
    if (!name)
        domain = 0;
    struct heap *heap = sea_map_find_or_add(&ingest->heaps, &domain, sizeof(domain), sizeof(*heap));
    if (!heap->track) {
        heap->label = sea_writer_label(ingest->writer, "live bytes", name, "counter", 0);
        heap->track = sea_ingest_add_track(ingest, &ingest->owner, "counter", "live bytes", NULL);
    }
    return heap;
}

static void write_totals(struct sea_ingest *ingest, struct task_totals task)
{
    if (task.allocated)
        sea_ingest_add_arg(ingest, task.id, "allocated_bytes", (struct sea_value){ SEA_UINT, .bits = task.allocated });
    if (task.freed)
        sea_ingest_add_arg(ingest, task.id, "freed_bytes", (struct sea_value){ SEA_UINT, .bits = task.freed });
}

/* A task is known to have ended when its thread allocates at the same depth or above in another. */
static void attribute(struct sea_ingest *ingest, const struct sea_call *call, int64_t change)
{
    struct task_totals **tasks = &call->thread->heap->tasks;
    while (arrlen(*tasks) && arrlast(*tasks).depth >= call->depth && arrlast(*tasks).id != call->subject.id)
        write_totals(ingest, arrpop(*tasks));
    if (!call->subject.id)
        return;
    if (!arrlen(*tasks) || arrlast(*tasks).id != call->subject.id)
        arrput(*tasks, ((struct task_totals){ call->subject.id, call->depth, 0, 0 }));
    *(change > 0 ? &arrlast(*tasks).allocated : &arrlast(*tasks).freed) += (uint64_t)llabs(change);
}

static void add_row(struct sea_ingest *ingest, const struct sea_call *call, uint64_t address, int64_t change,
                    uint32_t stack)
{
    sea_track_heap(call->slice_stack->track, call->ts, sea_ingest_label(ingest, call->record.label, SEA_KIND_HEAP),
                   change, call->subject.id, (struct sea_heap_detail){ address, stack });
    attribute(ingest, call, change);
}

/* Returns its size, or -1. */
static int64_t take_block(struct sea_ingest *ingest, struct block_key key)
{
    int64_t *block = sea_map_find(&ingest->blocks, &key, sizeof(key)), bytes = block ? *block : -1;
    if (block)
        sea_map_remove(&ingest->blocks, block);
    return bytes;
}

/* Returns the change in live bytes. A block that was there had its free among lost events. */
static int64_t put_block(struct sea_ingest *ingest, struct block_key key, int64_t bytes)
{
    if (sea_map_count(&ingest->blocks) == MAX_BLOCKS) {
        sea_ingest_diagnose(ingest, "too_many_open", 1);
        return 0;
    }
    int64_t *block = sea_map_find_or_add(&ingest->blocks, &key, sizeof(key), sizeof(*block)), change = bytes - *block;
    *block = bytes;
    return change;
}

static void apply(struct sea_ingest *ingest, struct sea_call *call)
{
    if (!call->thread->heap) {
        call->thread->heap = SEA_NEW(struct sea_heap_thread);
        call->thread->heap->moving_bytes = -1;
    }
    struct sea_heap_thread *heap_thread = call->thread->heap;
    uint32_t step = call->record.variant;
    struct block_key key = { call->record.id.d1, sea_label_domain(call->record.label) };
    if (step == SEA_HEAP_MOVING || step == SEA_HEAP_FREE) {
        heap_thread->moving_from = key.address;
        if ((heap_thread->moving_bytes = take_block(ingest, key)) < 0)
            sea_ingest_diagnose(ingest, "unknown_block", 1);
        if (step == SEA_HEAP_MOVING)
            return;
    }
    int64_t old_bytes = step == SEA_HEAP_ALLOCATE ? -1 : heap_thread->moving_bytes, change = 0;
    if (step != SEA_HEAP_ALLOCATE)
        heap_thread->moving_bytes = -1;
    if (step >= SEA_HEAP_NOT_MOVED) {
        if (old_bytes >= 0)
            put_block(ingest, key, old_bytes);
        return;
    }
    if (old_bytes >= 0) {
        add_row(ingest, call, heap_thread->moving_from, -old_bytes, 0);
        change = -old_bytes;
    }
    if (step != SEA_HEAP_FREE && key.address) {
        int64_t bytes = (int64_t)SEA_MIN(call->record.id.d2, MAX_BLOCK_BYTES);
        add_row(ingest, call, key.address, bytes, sea_ingest_stack(ingest, call->record.stack));
        change += put_block(ingest, key, bytes);
    } else if (old_bytes < 0) {
        return;
    }
    struct heap *heap = heap_of(ingest, (uint32_t)key.domain);
    heap->live_bytes = (int64_t)((uint64_t)heap->live_bytes + (uint64_t)change);
    sea_track_counter(call->slice_stack->track, call->ts, heap->label, heap->track, sea_int(heap->live_bytes));
}

void sea_on_heap(struct sea_ingest *ingest, struct sea_call *call)
{
    const struct sea_frame *task = sea_track_top(call->slice_stack->track);
    call->subject.id = task ? task->id : 0;
    call->depth = sea_track_depth(call->slice_stack->track);
    sea_ingest_defer(ingest, call, apply);
}

void sea_heap_end_thread(struct sea_ingest *ingest, struct sea_traced_thread *thread)
{
    if (!thread->heap)
        return;
    SEA_EACH(task, thread->heap->tasks)
        write_totals(ingest, *task);
    arrfree(thread->heap->tasks);
    free(thread->heap);
}
