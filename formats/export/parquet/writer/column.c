#include "formats/export/parquet/writer/column.h"

#include "base/buffer.h"
#include "base/text.h"
#include "formats/export/parquet/writer/encodings.h"

enum { REPEATS_WORTH_A_PAGE = 2048, INDEX_ENTRY_BYTES = 96 };

struct sea_cell sea_parquet_intern(struct sea_parquet_column *column, const char *bytes, size_t size)
{
    int64_t *number = sea_map_find_or_add(&column->indexes, size ? bytes : "", size, sizeof(*number));
    if (!*number) {
        *number = (int64_t)sea_map_count(&column->indexes);
        size_t start = arrlenu(column->dictionary);
        sea_append_begin(&column->dictionary, sizeof(uint32_t));
        if (column->chunk.type == SEA_PARQUET_TEXT)
            sea_text_append_valid(&column->dictionary, bytes, size);
        else
            sea_append(&column->dictionary, bytes, size);
        uint32_t length = (uint32_t)(arrlenu(column->dictionary) - start - sizeof(length));
        memcpy(column->dictionary + start, &length, sizeof(length));
    }
    return (struct sea_cell){ *number - 1 };
}

static void end_page(struct sea_parquet_column *column)
{
    column->page.dictionary_size = sea_map_count(&column->indexes);
    if (column->page.rows || column->page.repeats)
        sea_page_queue_add(column->queue, &column->chunk, &column->page);
    column->room = 0;
}

void sea_parquet_make_room(struct sea_parquet_column *column)
{
    struct sea_parquet_page *page = &column->page;
    if (page->rows || page->repeats >= REPEATS_WORTH_A_PAGE)
        end_page(column);
    if (!page->values) {
        page->values = sea_realloc(NULL, (SEA_PARQUET_PAGE_ROWS + SEA_PARQUET_PADDING) * sizeof(*page->values));
        page->is_present = sea_realloc(NULL, SEA_PARQUET_PAGE_ROWS);
    }
    column->room = SEA_PARQUET_PAGE_ROWS;
    for (; page->repeats; page->repeats--) {
        page->is_present[page->rows++] = !page->repeated.is_null;
        if (!page->repeated.is_null)
            page->values[page->count++] = page->repeated.value;
    }
}

void sea_parquet_repeat(struct sea_parquet_column *column, struct sea_cell cell, size_t count)
{
    struct sea_parquet_page *page = &column->page;
    bool goes_on = !page->rows &&
                   (!page->repeats || (page->repeated.is_null == cell.is_null && page->repeated.value == cell.value));
    if (!goes_on && count < REPEATS_WORTH_A_PAGE) {
        SEA_PARQUET_ADD_EACH(column, i, count, cell)
        return;
    }
    if (!goes_on)
        end_page(column);
    page->repeated = cell;
    page->repeats += count;
}

size_t sea_parquet_column_bytes(const struct sea_parquet_column *column)
{
    return column->chunk.bytes + 2 * arrlenu(column->dictionary) + INDEX_ENTRY_BYTES * sea_map_count(&column->indexes);
}

void sea_parquet_column_write(struct sea_parquet_column *column, struct sea_parquet_output *output)
{
    output->scratch = sea_page_queue_wait(column->queue);
    struct sea_parquet_page *page = &column->page;
    page->dictionary_size = sea_map_count(&column->indexes);
    if (page->rows || page->repeats)
        sea_parquet_chunk_add(&column->chunk, page, output->scratch);
    sea_parquet_chunk_write(&column->chunk, column->name, column->dictionary, page->dictionary_size, output);
    page->rows = page->count = page->repeats = column->room = 0;
    sea_map_clear(&column->indexes);
    arrfree(column->dictionary);
}

void sea_parquet_column_release(struct sea_parquet_column *column)
{
    sea_page_queue_wait(column->queue);
    sea_map_clear(&column->indexes);
    arrfree(column->dictionary);
    arrfree(column->chunk.pages);
    free(column->name);
    free(column->page.values);
    free(column->page.is_present);
}
