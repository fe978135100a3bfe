/* Arguments, flows and parents, from a chunk's column or from rows written after it. */
#include "storage/format/chunk_decode_private.h"

/* Reads one note and hangs it on its event, whose id replaces *id. */
SEA_HOT bool add_note(struct sea_batch *batch, struct sea_cursor *in, int64_t *id)
{
    uint64_t head = sea_get_varint(in);
    *id = sea_wrapping_minus(*id, -sea_unzigzag(head >> 3));
    uint64_t index = (uint64_t)sea_wrapping_minus(*id, batch->first_id);
    if (index >= arrlenu(batch->events) || (head & 7) > SEA_NOTE_PARENT)
        return false;
    struct sea_event *event = &batch->events[index];
    struct sea_note note = { .type = (enum sea_note_type)(head & 7) };
    if (note.type == SEA_NOTE_PARENT) {
        event->parent_id = sea_get_reference(in, *id);
        return !in->is_broken;
    }

    note.label = (uint32_t)sea_get_varint(in);
    if (note.type == SEA_NOTE_ARG) {
        note.element = (uint32_t)sea_get_varint(in);
        note.value = sea_get_value(in);
    } else {
        uint64_t flags = sea_get_varint(in);
        note.from = (struct sea_anchor){ sea_get_reference(in, *id), 0, flags & 1 };
        note.to = (struct sea_anchor){ *id, sea_unzigzag(sea_get_varint(in)), flags & 2 };
        note.from.ts = sea_wrapping_minus(note.to.ts, sea_unzigzag(sea_get_varint(in)));
        in->is_broken |= !sea_is_time(note.from.ts) || !sea_is_time(note.to.ts);
    }
    if (in->is_broken)
        return false;

    arrput(batch->notes, note);
    uint32_t number = (uint32_t)arrlenu(batch->notes), *last = &batch->scratch->last_notes[index];
    *(event->first_note ? &batch->notes[*last - 1].next : &event->first_note) = number;
    *last = number;
    return true;
}

bool sea_decode_notes(struct sea_cursor notes, struct sea_batch *batch)
{
    arrsetlen(batch->scratch->last_notes, arrlenu(batch->events));
    for (int64_t id = batch->first_id; notes.at < notes.end;)
        if (!add_note(batch, &notes, &id))
            return false;
    return true;
}

int sea_batch_add_late_note(struct sea_batch *batch, int64_t id, struct sea_bytes data_untrusted,
                            struct sea_error *error)
{
    uint8_t *copy = sea_zalloc(data_untrusted.size);
    arrput(batch->scratch->late_notes, copy);
    if (data_untrusted.size)
        memcpy(copy, data_untrusted.at, data_untrusted.size);
    if (!add_note(batch, &(struct sea_cursor){ copy, copy + data_untrusted.size, false }, &id))
        return sea_fail(error, "a note on an event is damaged");
    return 0;
}
