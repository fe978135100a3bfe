#include "daemon/producers/ingest/handlers/heap.h"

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

struct sea_heap_state {
    struct sea_map heaps, blocks;
};

struct sea_heap_thread {
    struct task_totals *tasks;
    uint64_t moving_from;
    int64_t moving_bytes; /* -1 if the block is not known */
};

static struct heap *heap_of(struct sea_ingest_ctx *ctx, uint32_t domain)
{
    const char *name = sea_ingest_defined(ctx, SEA_DEFINE_DOMAIN, domain);
    if (!name)
        domain = 0;
    struct heap *heap = sea_map_find_or_add(&ctx->heap->heaps, &domain, sizeof(domain), sizeof(*heap));
    if (!heap->track) {
        heap->label = sea_writer_label(ctx->writer, "live bytes", name, "counter", 0);
        heap->track = sea_ingest_add_track(ctx, &ctx->owner, "counter", "live bytes", NULL);
    }
    return heap;
}

static void write_totals(struct sea_ingest_ctx *ctx, struct task_totals task)
{
    if (task.allocated)
        sea_ingest_add_number(ctx, task.id, "allocated_bytes", task.allocated);
    if (task.freed)
        sea_ingest_add_number(ctx, task.id, "freed_bytes", task.freed);
}

/* A task is known to have ended when its thread allocates at the same depth or above in another. */
static void attribute(struct sea_ingest_ctx *ctx, const struct sea_call *call, int64_t change)
{
    struct task_totals **tasks = &call->thread->heap->tasks;
    while (arrlen(*tasks) && arrlast(*tasks).depth >= call->depth && arrlast(*tasks).id != call->subject.id)
        write_totals(ctx, arrpop(*tasks));
    if (!call->subject.id)
        return;
    if (!arrlen(*tasks) || arrlast(*tasks).id != call->subject.id)
        arrput(*tasks, ((struct task_totals){ call->subject.id, call->depth, 0, 0 }));
    *(change > 0 ? &arrlast(*tasks).allocated : &arrlast(*tasks).freed) += (uint64_t)llabs(change);
}

/* `blocks` is 1 for an allocation and -1 for a free. */
static void add_row(struct sea_ingest_ctx *ctx, const struct sea_call *call, int blocks, int64_t bytes,
                    struct sea_heap_detail detail)
{
    int64_t id =
        sea_track_heap(call->slice_stack->track, call->ts, sea_ingest_record_label(ctx, &call->record, SEA_KIND_HEAP),
                       blocks * bytes, call->subject.id, detail);
    if (!bytes) /* it has no sign to tell them apart */
        sea_ingest_add_arg(ctx, id, "blocks", sea_int(blocks));
    attribute(ctx, call, blocks * bytes);
}

/* Returns its size, or -1. */
static int64_t take_block(struct sea_ingest_ctx *ctx, struct block_key key)
{
    int64_t *block = sea_map_find(&ctx->heap->blocks, &key, sizeof(key)), bytes = block ? *block : -1;
    if (block)
        sea_map_remove(&ctx->heap->blocks, block);
    return bytes;
}

/* Returns the change in live bytes. A block that was there had its free among lost events. */
static int64_t put_block(struct sea_ingest_ctx *ctx, struct block_key key, int64_t bytes)
{
    if (sea_map_count(&ctx->heap->blocks) == MAX_BLOCKS) {
        sea_ingest_diagnose(ctx, "too_many_open", 1);
        return 0;
    }
    int64_t *block = sea_map_find_or_add(&ctx->heap->blocks, &key, sizeof(key), sizeof(*block)),
            change = bytes - *block;
    *block = bytes;
    return change;
}

static void apply(struct sea_ingest_ctx *ctx, struct sea_call *call)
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
        if ((heap_thread->moving_bytes = take_block(ctx, key)) < 0)
            sea_ingest_diagnose(ctx, "unknown_block", 1);
        if (step == SEA_HEAP_MOVING)
            return;
    }
    int64_t old_bytes = step == SEA_HEAP_ALLOCATE ? -1 : heap_thread->moving_bytes, change = 0;
    if (step != SEA_HEAP_ALLOCATE)
        heap_thread->moving_bytes = -1;
    if (step >= SEA_HEAP_NOT_MOVED) {
        if (old_bytes >= 0)
            put_block(ctx, key, old_bytes);
        return;
    }
    if (old_bytes >= 0) {
        add_row(ctx, call, -1, old_bytes, (struct sea_heap_detail){ heap_thread->moving_from, 0 });
        change = -old_bytes;
    }
    if (step != SEA_HEAP_FREE && key.address) {
        int64_t bytes = (int64_t)SEA_MIN(call->record.id.d2, MAX_BLOCK_BYTES);
        add_row(ctx, call, 1, bytes,
                (struct sea_heap_detail){ key.address, sea_ingest_stack(ctx, call->record.stack) });
        change += put_block(ctx, key, bytes);
    } else if (old_bytes < 0) {
        return;
    }
    struct heap *heap = heap_of(ctx, (uint32_t)key.domain);
    heap->live_bytes = (int64_t)((uint64_t)heap->live_bytes + (uint64_t)change);
    sea_track_counter(call->slice_stack->track, call->ts, heap->label, heap->track, sea_int(heap->live_bytes));
}

void sea_on_HEAP(struct sea_ingest_ctx *ctx, struct sea_call *call)
{
    const struct sea_frame *task = sea_track_top(call->slice_stack->track);
    call->subject.id = task ? task->id : 0;
    call->depth = sea_track_depth(call->slice_stack->track);
    sea_ingest_defer(ctx, call, apply);
}

void sea_heap_end_thread(struct sea_ingest_ctx *ctx, struct sea_traced_thread *thread)
{
    if (!thread->heap)
        return;
    SEA_EACH(task, thread->heap->tasks)
        write_totals(ctx, *task);
    arrfree(thread->heap->tasks);
    free(thread->heap);
}

static size_t held_bytes(const struct sea_ingest_ctx *ctx)
{
    return (sea_map_count(&ctx->heap->heaps) + sea_map_count(&ctx->heap->blocks)) * SEA_BYTES_PER_ENTRY;
}

static void close_part(struct sea_ingest_ctx *ctx)
{
    sea_map_clear(&ctx->heap->heaps);
    sea_map_clear(&ctx->heap->blocks);
}

const struct sea_ingest_part sea_heap_part = { sizeof(struct sea_heap_state), held_bytes, close_part };
