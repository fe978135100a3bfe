/* Which labels go into blocks. A commit stores the open block as far as it is filled, and a later one replaces that. */
#include "storage/write/writer_private.h"

#include "base/memory.h"

enum { FIRST_ID = 8192 }; /* a session with fewer can stay in format 1 */

void sea_label_blocks_flush(struct sea_writer *writer)
{
    if (!writer->label_blocks.has_changed)
        return;
    writer->label_blocks.has_changed = false;
    char *copy = sea_label_block_copy(&writer->label_blocks.open);
    sea_write_queue_call(writer->write_queue, sea_label_block_store, copy, arrlenu(copy));
    arrfree(copy);
}

bool sea_label_blocks_add(struct sea_writer *writer, uint32_t id, const char *name, const char *domain,
                          const char *kind, uint32_t symbol)
{
    /* A ring evicts labels one by one, and an aggregate's are for any SQLite to join. */
    if (id < FIRST_ID || !name || symbol || writer->reuses_ids || writer->discards_events)
        return false;
    struct sea_label_blocks *blocks = &writer->label_blocks;
    if (!blocks->exist) {
        sea_recent_names_flush(writer);
        sea_write_queue_call(writer->write_queue, sea_schema_add_label_blocks, NULL, 0);
        blocks->exist = true;
    }
    if (blocks->open.id != id / SEA_BLOCK_LABELS) {
        sea_label_blocks_flush(writer);
        sea_label_block_release(&blocks->open);
        blocks->open.id = id / SEA_BLOCK_LABELS;
    }
    bool is_added = sea_label_block_add(&blocks->open, id, name, domain, kind);
    blocks->has_changed |= is_added;
    return is_added;
}
