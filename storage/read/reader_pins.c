/* Finding an event by its id, among the batches that were used last. */
#include "storage/read/reader_private.h"

#include "base/memory.h"

enum { KEPT_BATCHES = 16 };

struct sea_pinned {
    struct sea_batch batch;
    unsigned pins;
};

static bool holds(const struct sea_batch *batch, int64_t id)
{
    return (uint64_t)id - (uint64_t)batch->first_id < arrlenu(batch->events);
}

/* Takes out of the list the batch that has the event, or else one to load it into. */
static struct sea_pinned *take_batch(struct sea_reader *reader, int64_t id)
{
    ptrdiff_t count = arrlen(reader->pinned), found = count - 1;
    while (found >= 0 && !holds(&reader->pinned[found]->batch, id))
        found--;
    for (ptrdiff_t i = 0; found < 0 && i < count; i++)
        if (!reader->pinned[i]->pins && !arrlen(reader->pinned[i]->batch.events))
            found = i;
    for (ptrdiff_t i = 0; found < 0 && (size_t)count >= KEPT_BATCHES + reader->more_batches && i < count; i++)
        if (!reader->pinned[i]->pins)
            found = i;
    if (found < 0)
        return SEA_NEW(struct sea_pinned);
    struct sea_pinned *pinned = reader->pinned[found];
    arrdel(reader->pinned, (size_t)found);
    return pinned;
}

static void note_load(struct sea_reader *reader, int64_t first_id)
{
    if (sea_map_find(&reader->loaded, &first_id, sizeof(first_id)))
        reader->more_batches++;
    else
        sea_map_add(&reader->loaded, &first_id, sizeof(first_id), 0);
    if (sea_map_count(&reader->loaded) > reader->most_more_batches)
        sea_map_remove(&reader->loaded, sea_map_first(&reader->loaded));
}

int sea_reader_pin(struct sea_reader *reader, int64_t id, const struct sea_batch **batch, struct sea_error *error)
{
    *batch = NULL;
    if (id <= 0)
        return 0;
    struct sea_pinned *pinned = take_batch(reader, id);
    arrput(reader->pinned, pinned);
    bool is_kept = holds(&pinned->batch, id);
    if (!is_kept && sea_reader_load_around(reader, id, &pinned->batch, error) < 0) {
        sea_batch_release(&pinned->batch);
        return -1;
    }
    if (holds(&pinned->batch, id)) {
        if (!is_kept && reader->more_batches < reader->most_more_batches)
            note_load(reader, pinned->batch.first_id);
        pinned->pins++;
        *batch = &pinned->batch;
    }
    return 0;
}

void sea_reader_unpin(const struct sea_batch *batch)
{
    if (batch)
        ((struct sea_pinned *)batch)->pins--;
}

void sea_reader_discard(const struct sea_batch *batch)
{
    struct sea_pinned *pinned = (struct sea_pinned *)batch;
    if (pinned && !--pinned->pins)
        sea_array_clear(pinned->batch.events);
}

bool sea_reader_has_pins(const struct sea_reader *reader)
{
    SEA_EACH(pinned, reader->pinned)
        if ((*pinned)->pins)
            return true;
    return false;
}

void sea_reader_forget_batches(struct sea_reader *reader)
{
    SEA_EACH(pinned, reader->pinned)
        if (!(*pinned)->pins)
            sea_array_clear((*pinned)->batch.events);
}

void sea_reader_keep_more_batches(struct sea_reader *reader, size_t count)
{
    reader->most_more_batches = count;
}

void sea_reader_drop_batches(struct sea_reader *reader)
{
    SEA_EACH(pinned, reader->pinned) {
        sea_batch_release(&(*pinned)->batch);
        free(*pinned);
    }
    arrfree(reader->pinned);
    sea_map_clear(&reader->loaded);
}
