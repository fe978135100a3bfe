/* Arguments, flows and parents, from a chunk's column or from rows written after it. */
#include "storage/format/decode/decode.h"

/* Reads one annotation and hangs it on its event, whose id replaces *id. */
SEA_HOT bool add_annotation(struct sea_batch *batch, struct sea_cursor *in, int64_t *id)
{
    uint64_t head = sea_get_varint(in);
    *id = sea_wrapping_minus(*id, -sea_unzigzag(head >> 3));
    uint64_t index = (uint64_t)sea_wrapping_minus(*id, batch->first_id);
    if (index >= arrlenu(batch->events) || (head & 7) > SEA_ANNOTATION_PARENT)
        return false;
    struct sea_event *event = &batch->events[index];
    enum sea_annotation_type type = (enum sea_annotation_type)(head & 7);
    if (type == SEA_ANNOTATION_PARENT) {
        event->parent_id = sea_get_reference(in, *id);
        return !in->is_broken;
    }

    /* Filled where it stays, as a copy would wait for the stores that have just filled it. */
    struct sea_annotation *annotation = arraddnptr(batch->annotations, 1);
    *annotation = (struct sea_annotation){ type, (uint32_t)sea_get_varint(in) };
    if (type == SEA_ANNOTATION_ARG) {
        annotation->element = (uint32_t)sea_get_varint(in);
        annotation->value = sea_get_value(in);
    } else {
        uint64_t flags = sea_get_varint(in);
        annotation->from = (struct sea_anchor){ sea_get_reference(in, *id), 0, flags & 1 };
        annotation->to = (struct sea_anchor){ *id, sea_unzigzag(sea_get_varint(in)), flags & 2 };
        annotation->from.ts = sea_wrapping_minus(annotation->to.ts, sea_unzigzag(sea_get_varint(in)));
        in->is_broken |= !sea_is_time(annotation->from.ts) || !sea_is_time(annotation->to.ts);
    }
    if (in->is_broken) {
        (void)arrpop(batch->annotations);
        return false;
    }

    uint32_t number = (uint32_t)arrlenu(batch->annotations), *last = &batch->scratch->last_annotations[index];
    *(event->first_annotation ? &batch->annotations[*last - 1].next : &event->first_annotation) = number;
    *last = number;
    return true;
}

bool sea_decode_annotations(struct sea_cursor annotations, struct sea_batch *batch)
{
    arrsetlen(batch->scratch->last_annotations, arrlenu(batch->events));
    for (int64_t id = batch->first_id; annotations.at < annotations.end;)
        if (!add_annotation(batch, &annotations, &id))
            return false;
    return true;
}

int sea_batch_add_late_annotation(struct sea_batch *batch, int64_t id, struct sea_bytes data_untrusted,
                                  struct sea_error *error)
{
    uint8_t *copy = sea_zalloc(data_untrusted.size);
    arrput(batch->scratch->late_annotations, copy);
    if (data_untrusted.size)
        memcpy(copy, data_untrusted.at, data_untrusted.size);
    if (!add_annotation(batch, &(struct sea_cursor){ copy, copy + data_untrusted.size, false }, &id))
        return sea_fail(error, "a note on an event is damaged");
    return 0;
}
