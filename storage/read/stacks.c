#include "storage/read/stacks.h"

#include "storage/read/reader_private.h"

/* Adds the blocks that were written since the last call. */
static void load_blocks(struct sea_reader *reader)
{
    sqlite3_stmt *row =
        sea_reader_select(reader, "SELECT first_id, data FROM stack_block WHERE first_id BETWEEN ? AND ?",
                          SEA_MAX(reader->first_stack + arrlen(reader->stacks), SEA_FIRST_SAMPLE_STACK), UINT32_MAX);
    while (sqlite3_step(row) == SQLITE_ROW) {
        int64_t id = sqlite3_column_int64(row, 0);
        if (id != reader->first_stack + arrlen(reader->stacks)) { /* a ring has evicted those before it */
            sea_array_clear(reader->stacks);
            reader->first_stack = (uint32_t)id;
        }
        for (struct sea_cursor in = sea_cursor_of(sea_blob_at(row, 1)); sea_cursor_left(&in) && !in.is_broken; id++) {
            uint64_t distance = sea_get_varint(&in), symbol = sea_get_varint(&in);
            bool has_caller = distance && distance <= arrlenu(reader->stacks);
            arrput(reader->stacks,
                   ((struct sea_stack_node){ has_caller ? (uint32_t)((uint64_t)id - distance) : 0, (uint32_t)symbol }));
        }
    }
    sqlite3_reset(row);
}

struct sea_stack_node sea_reader_stack(struct sea_reader *reader, uint32_t id)
{
    if (id >= SEA_FIRST_SAMPLE_STACK && id >= reader->first_stack + arrlenu(reader->stacks))
        load_blocks(reader);
    size_t index = (size_t)id - reader->first_stack;
    return index < arrlenu(reader->stacks) ? reader->stacks[index] : (struct sea_stack_node){ 0 };
}
