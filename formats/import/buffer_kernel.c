/* The kernel's events wait in the import buffer like any others, and then go to the kernel writer. */
#include "formats/import/buffer.h"

struct cpu_loss {
    int64_t end_ts;
    uint64_t events;
    uint16_t cpu;
};

struct sea_kernel_thread *sea_buffer_kernel_thread(struct sea_import_buffer *buffer, struct sea_buffered_stack *stack,
                                                   int64_t ts)
{
    if (stack && !stack->kernel_thread) {
        stack->kernel_thread = sea_kernel_add_thread(sea_registry_kernel(&buffer->threads), &stack->owner);
        sea_kernel_follow(stack->kernel_thread, sea_target_time(buffer->target, ts), SEA_UNKNOWN_STATE, 0);
    }
    return stack ? stack->kernel_thread : NULL;
}

static struct sea_kernel_thread *thread_of(struct sea_import_buffer *buffer, struct sea_buffered_stack *stack)
{
    return sea_buffer_kernel_thread(buffer, stack, buffer->start_ts);
}

static void write_switch(struct sea_import_buffer *buffer, const struct sea_item *item, const void *data)
{
    const struct sea_buffered_switch *buffered = data;
    struct sea_kernel_switch change = buffered->change;
    change.previous = thread_of(buffer, buffered->previous);
    change.next = thread_of(buffer, buffered->next);
    sea_kernel_switch(sea_registry_kernel(&buffer->threads), sea_target_time(buffer->target, item->at.ts),
                      buffered->cpu, &change);
}

void sea_buffer_switch(struct sea_import_buffer *buffer, int64_t ts, const struct sea_buffered_switch *change)
{
    sea_buffer_call(buffer, ts, write_switch, change, sizeof(*change));
}

static void write_wake(struct sea_import_buffer *buffer, const struct sea_item *item, const void *data)
{
    const struct sea_buffered_wake *wake = data;
    struct sea_kernel_thread *woken = thread_of(buffer, wake->woken), *waker = thread_of(buffer, wake->waker);
    sea_kernel_wake(sea_registry_kernel(&buffer->threads), sea_target_time(buffer->target, item->at.ts), wake->cpu,
                    woken, waker, wake->cause);
}

void sea_buffer_wake(struct sea_import_buffer *buffer, int64_t ts, const struct sea_buffered_wake *wake)
{
    sea_buffer_call(buffer, ts, write_wake, wake, sizeof(*wake));
}

static void write_tracepoint(struct sea_import_buffer *buffer, const struct sea_item *item, const void *data)
{
    (void)data;
    struct sea_kernel *kernel = sea_registry_kernel(&buffer->threads);
    sea_kernel_event(kernel, sea_target_time(buffer->target, item->at.ts), (uint16_t)item->bits,
                     thread_of(buffer, item->stack), item->label);
    struct sea_annotation field;
    for (size_t offset = 0; sea_item_next_arg(item, &offset, &field);)
        sea_kernel_field(kernel, field.label, field.element, field.value);
}

void sea_buffer_tracepoint(struct sea_import_buffer *buffer, int64_t ts, uint16_t cpu, struct sea_buffered_stack *stack,
                           const char *system, const char *name)
{
    uint32_t label = sea_writer_label(buffer->writer, name, system, SEA_KERNEL_TRACK, 0);
    sea_buffer_put(buffer,
                   &(struct sea_item){
                       { ts }, .bits = cpu, stack, .write = write_tracepoint, .label = label, .type = SEA_ITEM_CALL });
}

static void write_loss(struct sea_import_buffer *buffer, const struct sea_item *item, const void *data)
{
    const struct cpu_loss *loss = data;
    uint64_t events = loss->events < UINT32_MAX ? loss->events : SEA_UNKNOWN_COUNT; /* so that sums cannot overflow */
    sea_kernel_lose(sea_registry_kernel(&buffer->threads), sea_target_time(buffer->target, item->at.ts),
                    sea_target_time(buffer->target, loss->end_ts), loss->cpu, events);
    if (events != SEA_UNKNOWN_COUNT)
        sea_target_count(buffer->target, 0, &(struct sea_ledger){ .dropped = events });
}

void sea_buffer_cpu_loss(struct sea_import_buffer *buffer, int64_t ts, int64_t end_ts, uint16_t cpu, uint64_t events)
{
    struct cpu_loss loss = { SEA_MAX(end_ts, ts), events, cpu };
    sea_buffer_call(buffer, ts, write_loss, &loss, sizeof(loss));
}
