/* storing.h: what an ETW item is in a session, for the importer and the daemon alike. */
#pragma once

#include "formats/etw/decoder.h"
#include "storage/write/kernel_writer.h"

static inline uint32_t sea_etw_label(struct sea_writer *writer, struct sea_etw_name *name, const char *kind)
{
    if (!name->label)
        name->label = sea_writer_label(writer, name->text, name->domain, kind, 0);
    return name->label;
}

/* Stores the fields as the arguments of the event `id`. */
static inline void sea_etw_store_args(struct sea_writer *writer, struct sea_track *track, int64_t id,
                                      const struct sea_etw_item *item)
{
    for (size_t i = 0; i < item->field_count; i++) {
        const struct sea_etw_field *field = item->fields + i;
        sea_track_add_annotation(track, id,
                                 &(struct sea_annotation){ SEA_ANNOTATION_ARG, sea_etw_label(writer, field->key, NULL),
                                                           .element = field->element, .value = field->value });
    }
}

static inline void sea_etw_store_tracepoint(struct sea_writer *writer, struct sea_kernel *kernel, int64_t ts,
                                            struct sea_kernel_thread *thread, const struct sea_etw_item *item)
{
    sea_kernel_event(kernel, ts, item->cpu, thread, sea_etw_label(writer, item->name, item->kind));
    for (size_t i = 0; i < item->field_count; i++)
        sea_kernel_field(kernel, sea_etw_label(writer, item->fields[i].key, NULL), item->fields[i].element,
                         item->fields[i].value);
}

/* The track of its process on which a counter or a span is drawn: each counter has its own, and a provider's spans
 * share one. */
struct sea_etw_track {
    const char *kind, *name;
    uint32_t variant; /* tells tracks of one kind and name apart */
};

static inline struct sea_etw_track sea_etw_track_of(const struct sea_etw_item *item, uint32_t label)
{
    if (item->type == SEA_ETW_COUNTER)
        return (struct sea_etw_track){ item->kind, item->name->text, label };
    return (struct sea_etw_track){ item->type == SEA_ETW_TASK ? "overlapped" : item->kind, item->name->domain };
}
