/* The kernel's events wait on the stage like any others, and then go to the writer that turns them into states. */
#include "formats/import/buffer.h"

struct cpu_loss {
    int64_t end_ts;
    uint64_t events;
    uint16_t cpu;
};

struct sea_kernel *sea_stage_kernel(struct sea_stage *stage)
{
    if (!stage->kernel)
        stage->kernel = sea_kernel_open(stage->writer);
    return stage->kernel;
}

struct sea_kernel_thread *sea_stage_kernel_thread(struct sea_stage *stage, struct sea_staged_line *line, int64_t ts)
{
    if (line && !line->kernel_thread) {
        line->kernel_thread = sea_kernel_add_thread(sea_stage_kernel(stage), &line->owner);
        sea_kernel_follow(line->kernel_thread, sea_target_time(stage->target, ts), SEA_UNKNOWN_STATE, 0);
    }
    return line ? line->kernel_thread : NULL;
}

static struct sea_kernel_thread *thread_of(struct sea_stage *stage, struct sea_staged_line *line)
{
    return sea_stage_kernel_thread(stage, line, stage->start_ts);
}

static void write_switch(struct sea_stage *stage, const struct sea_item *item, const void *data)
{
    const struct sea_staged_switch *staged = data;
    struct sea_kernel_switch change = staged->change;
    change.previous = thread_of(stage, staged->previous);
    change.next = thread_of(stage, staged->next);
    sea_kernel_switch(sea_stage_kernel(stage), sea_target_time(stage->target, item->at.ts), staged->cpu, &change);
}

void sea_stage_switch(struct sea_stage *stage, int64_t ts, const struct sea_staged_switch *change)
{
    sea_stage_call(stage, ts, write_switch, change, sizeof(*change));
}

static void write_wake(struct sea_stage *stage, const struct sea_item *item, const void *data)
{
    const struct sea_staged_wake *wake = data;
    struct sea_kernel_thread *woken = thread_of(stage, wake->woken), *waker = thread_of(stage, wake->waker);
    sea_kernel_wake(sea_stage_kernel(stage), sea_target_time(stage->target, item->at.ts), wake->cpu, woken, waker,
                    wake->cause);
}

void sea_stage_wake(struct sea_stage *stage, int64_t ts, const struct sea_staged_wake *wake)
{
    sea_stage_call(stage, ts, write_wake, wake, sizeof(*wake));
}

static void write_tracepoint(struct sea_stage *stage, const struct sea_item *item, const void *data)
{
    (void)data;
    struct sea_kernel *kernel = sea_stage_kernel(stage);
    sea_kernel_event(kernel, sea_target_time(stage->target, item->at.ts), (uint16_t)item->bits,
                     thread_of(stage, item->line), item->label);
    struct sea_note field;
    for (size_t offset = 0; sea_item_next_arg(item, &offset, &field);)
        sea_kernel_field(kernel, field.label, field.element, field.value);
}

void sea_stage_tracepoint(struct sea_stage *stage, int64_t ts, uint16_t cpu, struct sea_staged_line *line,
                          const char *system, const char *name)
{
    uint32_t label = sea_writer_label(stage->writer, name, system, SEA_KERNEL_TRACK, 0);
    sea_stage_put(stage,
                  &(struct sea_item){
                      { ts }, .bits = cpu, line, .write = write_tracepoint, .label = label, .type = SEA_ITEM_CALL });
}

static void write_loss(struct sea_stage *stage, const struct sea_item *item, const void *data)
{
    const struct cpu_loss *loss = data;
    uint64_t events = loss->events < UINT32_MAX ? loss->events : SEA_UNKNOWN_COUNT; /* so that sums cannot overflow */
    sea_kernel_lose(sea_stage_kernel(stage), sea_target_time(stage->target, item->at.ts),
                    sea_target_time(stage->target, loss->end_ts), loss->cpu, events);
    if (events != SEA_UNKNOWN_COUNT)
        sea_target_count(stage->target, 0, &(struct sea_ledger){ .dropped = events });
}

void sea_stage_cpu_loss(struct sea_stage *stage, int64_t ts, int64_t end_ts, uint16_t cpu, uint64_t events)
{
    struct cpu_loss loss = { SEA_MAX(end_ts, ts), events, cpu };
    sea_stage_call(stage, ts, write_loss, &loss, sizeof(loss));
}
