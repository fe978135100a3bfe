#include "client/collector/itt/emit.h"

void sea_emit(struct sea_record *record, struct sea_when when, const void *caller)
{
    struct sea_thread *thread = sea_enter();
    if (!thread)
        return;
    if (sea_needs_record(thread, sea_record_group(record->kind, record->variant), sea_label_domain(record->label))) {
        sea_set_time(thread, record, when);
        sea_set_place(thread, record, caller);
        sea_ring_write(thread, record);
    }
    sea_leave(thread);
}
