#include "storage/read/stacks.h"

#include "storage/read/reader_private.h"

#include <zstd.h>

/* A damaged file must not unpack to all of memory. A real one needs days of a busy machine to get here. */
enum { MOST_STACKS = 1 << 28 };

static int load_run(struct sea_reader *reader, bool is_upper, struct sea_error *error)
{
    struct sea_stack_run *run = &reader->stacks[is_upper];
    int64_t first = is_upper ? SEA_MIDDLE_SAMPLE_STACK : SEA_FIRST_SAMPLE_STACK;
    sqlite3_stmt *row = sea_reader_select(
        reader, "SELECT first_id, data FROM stack_block WHERE first_id BETWEEN ? AND ?",
        SEA_MAX(run->first_id + arrlen(run->nodes), first), is_upper ? UINT32_MAX : SEA_MIDDLE_SAMPLE_STACK - 1);
    if (!row) /* a session without samples has no such table */
        return 0;
    uint8_t *block = sea_zalloc(SEA_STACK_BLOCK_BYTES);
    bool is_damaged = false;
    int rc = SQLITE_DONE;
    while (!is_damaged && arrlen(run->nodes) < MOST_STACKS && (rc = sqlite3_step(row)) == SQLITE_ROW) {
        struct sea_bytes packed = sea_blob_at(row, 1);
        size_t size = ZSTD_decompress(block, SEA_STACK_BLOCK_BYTES, packed.at, packed.size);
        if ((is_damaged = ZSTD_isError(size) || !size))
            break;
        int64_t id = sqlite3_column_int64(row, 0);
        if (id != run->first_id + arrlen(run->nodes)) { /* a ring has evicted those before it */
            sea_array_clear(run->nodes);
            run->first_id = (uint32_t)id;
        }
        for (struct sea_cursor in = sea_cursor_of((struct sea_bytes){ block, size });
             sea_cursor_left(&in) && !in.is_broken; id++) {
            uint64_t distance = sea_get_varint(&in), symbol = sea_get_varint(&in);
            bool has_caller = distance && distance <= arrlenu(run->nodes);
            arrput(run->nodes,
                   ((struct sea_stack_node){ has_caller ? (uint32_t)((uint64_t)id - distance) : 0, (uint32_t)symbol }));
            is_damaged = in.is_broken;
        }
    }
    free(block);
    if (sea_reader_finish(reader, row, rc, error) < 0)
        return -1;
    return is_damaged ? sea_fail(error, "%s is damaged (its samples' stacks cannot be read); use another copy of it",
                                 reader->summary.path)
                      : 0;
}

int sea_reader_load_stacks(struct sea_reader *reader, struct sea_error *error)
{
    return load_run(reader, false, error) < 0 ? -1 : load_run(reader, true, error);
}

struct sea_stack_node sea_reader_stack(struct sea_reader *reader, uint32_t id)
{
    bool is_upper = id >= SEA_MIDDLE_SAMPLE_STACK;
    const struct sea_stack_run *run = &reader->stacks[is_upper];
    if (id >= SEA_FIRST_SAMPLE_STACK && id >= run->first_id + arrlenu(run->nodes))
        load_run(reader, is_upper, &(struct sea_error){ 0 });
    size_t index = (size_t)id - run->first_id;
    return index < arrlenu(run->nodes) ? run->nodes[index] : (struct sea_stack_node){ 0 };
}

static struct sea_symbol_info *add_symbol(struct sea_reader *reader, uint32_t id, sqlite3_stmt *row)
{
    struct sea_symbol_info *symbol = sea_map_find_or_add(&reader->symbols, &id, sizeof(id), sizeof(*symbol));
    if (symbol->name)
        return symbol;
    const char *name = row ? (const char *)sqlite3_column_text(row, 1) : NULL;
    symbol->name = sea_strdup(name && *name ? name : id ? "[unknown]" : "[no stack]");
    if (row) {
        symbol->file = sea_strdup((const char *)sqlite3_column_text(row, 2));
        symbol->module = sea_strdup((const char *)sqlite3_column_text(row, 3));
        symbol->line = (uint32_t)sqlite3_column_int64(row, 4);
    }
    return symbol;
}

/* A statement for each symbol would take most of a report's time, so its neighbours come with it. */
const struct sea_symbol_info *sea_reader_symbol(struct sea_reader *reader, uint32_t id)
{
    const uint32_t neighbours = 63;
    const struct sea_symbol_info *symbol = sea_map_find(&reader->symbols, &id, sizeof(id));
    if (symbol)
        return symbol;
    sqlite3_stmt *row =
        sea_reader_select(reader, "SELECT id, name, file, module, line FROM symbol WHERE id BETWEEN ? AND ?",
                          id & ~neighbours, id | neighbours);
    while (sqlite3_step(row) == SQLITE_ROW)
        add_symbol(reader, (uint32_t)sqlite3_column_int64(row, 0), row);
    sqlite3_reset(row);
    return add_symbol(reader, id, NULL);
}

void sea_reader_drop_stacks(struct sea_reader *reader)
{
    for (struct sea_symbol_info *symbol = sea_map_first(&reader->symbols); symbol; symbol = sea_map_next(symbol)) {
        free(symbol->name);
        free(symbol->file);
        free(symbol->module);
    }
    sea_map_clear(&reader->symbols);
    arrfree(reader->stacks[0].nodes);
    arrfree(reader->stacks[1].nodes);
}

void sea_reader_frames(struct sea_reader *reader, uint32_t stack, uint32_t **symbols)
{
    sea_array_clear(*symbols);
    do {
        struct sea_stack_node node = sea_reader_stack(reader, stack);
        arrput(*symbols, node.symbol);
        stack = node.caller;
    } while (stack);
}
