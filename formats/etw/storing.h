/* storing.h: an item's names and fields in a session, for the import and the daemon alike. */
#pragma once

#include "formats/etw/decoder.h"
#include "storage/write/track.h"

static inline uint32_t sea_etw_label(struct sea_writer *writer, struct sea_etw_name *name, const char *kind)
{
    if (!name->label)
        name->label = sea_writer_label(writer, name->text, name->domain, kind, 0);
    return name->label;
}

/* As the arguments of the event `id`. */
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
