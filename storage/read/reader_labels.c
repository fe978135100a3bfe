/* The reader's cache of labels. */
#include "storage/read/reader_private.h"

#include "storage/read/numbered_names.h"

enum { FEWEST_READ_AHEAD = 16, MOST_READ_AHEAD = 1024, BLOCKS_READ_AHEAD = 3, TEXTS = 4 };

void sea_reader_group_numbers(struct sea_reader *reader, bool groups)
{
    reader->groups_numbers = groups;
}

bool sea_reader_has_numbered_names(struct sea_reader *reader)
{
    return !reader->groups_numbers &&
           sea_select_int(reader->db,
                          "SELECT count(DISTINCT name) >= 1000 AND count(DISTINCT group_numbers(name)) < 500"
                          " FROM (SELECT name FROM label ORDER BY id DESC LIMIT 2000)");
}

static bool is_cached(const struct sea_reader *reader, uint32_t id)
{
    const struct sea_label_info *label = reader->labels[id % SEA_CACHED_LABELS];
    return label && label->id == id;
}

static void group_numbers(const struct sea_reader *reader, struct sea_label_info *label)
{
    if (reader->groups_numbers && label->kind && strcmp(label->kind, "key") != 0)
        sea_group_numbers(label->name);
}

/* The texts are the name, the domain, the kind and the file. They need not end with a zero. */
static void cache_label(struct sea_reader *reader, uint32_t id, uint32_t line, const struct sea_bytes texts[TEXTS])
{
    size_t bytes = sizeof(struct sea_label_info);
    for (size_t i = 0; i < TEXTS; i++)
        bytes += texts[i].size + 1;
    struct sea_label_info **cached = &reader->labels[id % SEA_CACHED_LABELS];
    struct sea_label_info *label = *cached = sea_realloc(*cached, bytes);
    *label = (struct sea_label_info){ id, line };
    char **fields[] = { &label->name, &label->domain, &label->kind, &label->file }, *out = (char *)(label + 1);
    for (size_t i = 0; i < TEXTS; out += texts[i++].size + 1) {
        if (texts[i].at)
            *fields[i] = memcpy(out, texts[i].at, texts[i].size);
        out[texts[i].size] = '\0';
    }
    group_numbers(reader, label);
}

/* As a blob, which spares SQLite the copy that would end with a zero. */
static struct sea_bytes text_at(sqlite3_stmt *row, int column)
{
    sqlite3_value *value = sqlite3_column_value(row, column);
    if (sqlite3_value_type(value) == SQLITE_NULL)
        return (struct sea_bytes){ 0 };
    const uint8_t *at = sqlite3_value_blob(value);
    return at ? (struct sea_bytes){ at, (size_t)sqlite3_value_bytes(value) }
              : (struct sea_bytes){ (const uint8_t *)"" };
}

static void cache_row(struct sea_reader *reader, sqlite3_stmt *row)
{
    struct sea_bytes texts[TEXTS] = { text_at(row, 1), text_at(row, 2), text_at(row, 3) };
    int64_t symbol_id = sqlite3_column_int64(row, 4), line = 0;
    sqlite3_stmt *symbol =
        symbol_id ? sea_reader_select(reader, "SELECT name, file, line FROM symbol WHERE id = ?", symbol_id, 0) : NULL;
    if (symbol && sqlite3_step(symbol) == SQLITE_ROW) {
        texts[0] = texts[0].at ? texts[0] : text_at(symbol, 0);
        texts[3] = text_at(symbol, 1);
        line = sqlite3_column_int64(symbol, 2);
    }
    cache_label(reader, (uint32_t)sqlite3_column_int64(row, 0), (uint32_t)line, texts);
    if (symbol)
        sqlite3_reset(symbol);
}

/* Names that are used once come in about the order of their ids, and each statement costs several system calls. */
static uint32_t count_ahead(struct sea_reader *reader, uint32_t id)
{
    bool follows = id - reader->last_label_read < MOST_READ_AHEAD || is_cached(reader, id - 1);
    uint32_t count = SEA_MIN(SEA_MAX(2 * reader->labels_read_ahead, FEWEST_READ_AHEAD), MOST_READ_AHEAD);
    reader->labels_read_ahead = follows && id > 4 * FEWEST_READ_AHEAD ? SEA_MIN(count, UINT32_MAX - id) : 0;
    return reader->labels_read_ahead;
}

static void read_rows(struct sea_reader *reader, uint32_t id)
{
    reader->last_label_read = id + count_ahead(reader, id);
    sqlite3_stmt *row = sea_reader_select(
        reader, reader->label_blocks.exist ? SEA_SELECT_LABELS("label_row") : SEA_SELECT_LABELS("label"), id,
        reader->last_label_read);
    int rc;
    while ((rc = sqlite3_step(row)) == SQLITE_ROW)
        cache_row(reader, row);
    reader->has_damaged_labels |= (uint8_t)rc == SQLITE_CORRUPT;
    sqlite3_reset(row);
    if (!is_cached(reader, id))
        cache_label(reader, id, 0, (struct sea_bytes[TEXTS]){ 0 });
}

static struct sea_label_block *slot_of(struct sea_reader *reader, uint32_t id)
{
    return &reader->label_blocks.cached[id / SEA_BLOCK_LABELS % SEA_CACHED_LABEL_BLOCKS];
}

/* With no name if it is not in the block. NULL if the cache does not say. */
SEA_HOT const struct sea_label_info *in_block(struct sea_reader *reader, uint32_t id)
{
    const struct sea_label_block *block = slot_of(reader, id);
    return id % SEA_BLOCK_LABELS < arrlenu(block->labels) && block->id == id / SEA_BLOCK_LABELS
               ? &block->labels[id % SEA_BLOCK_LABELS]
               : NULL;
}

/* Most blocks are read once, so a new one takes the memory of one shortly before it. One that comes again stays. */
static void reuse_memory(struct sea_cached_label_blocks *blocks, struct sea_label_block *slot)
{
    struct sea_label_block **older = &blocks->recent[blocks->reads++ % SEA_COUNT(blocks->recent)];
    if (*older && *older != slot) {
        sea_label_block_release(slot);
        *slot = **older;
        **older = (struct sea_label_block){ slot->id };
    }
    *older = slot;
}

static bool cache_block(struct sea_reader *reader, sqlite3_stmt *row, uint32_t wanted)
{
    uint32_t number = (uint32_t)sqlite3_column_int64(row, 0);
    struct sea_label_block *slot = slot_of(reader, number * SEA_BLOCK_LABELS);
    if (slot->id != number)
        reuse_memory(&reader->label_blocks, slot);
    else if (number != wanted)
        return true;
    bool is_sound = sea_label_block_read(slot, row, NULL);
    for (size_t i = 0; reader->groups_numbers && i < arrlenu(slot->labels); i++)
        group_numbers(reader, &slot->labels[i]);
    return is_sound || number != wanted;
}

/* As with rows, those that follow come too if the one before was wanted. They come first, as each may take the memory
 * of another. */
static void read_blocks(struct sea_reader *reader, uint32_t id)
{
    uint32_t wanted = id / SEA_BLOCK_LABELS;
    bool follows = slot_of(reader, id - SEA_BLOCK_LABELS)->id == wanted - 1;
    sqlite3_stmt *row = sea_reader_select(reader, SEA_SELECT_LABEL_BLOCKS " ORDER BY id DESC", wanted,
                                          wanted + (follows ? BLOCKS_READ_AHEAD : 0));
    int rc;
    while ((rc = sqlite3_step(row)) == SQLITE_ROW)
        reader->has_damaged_labels |= !cache_block(reader, row, wanted);
    reader->has_damaged_labels |= (uint8_t)rc == SQLITE_CORRUPT;
    sqlite3_reset(row);
}

__attribute__((noinline)) static const struct sea_label_info *read_label(struct sea_reader *reader, uint32_t id)
{
    if (reader->label_blocks.exist && !in_block(reader, id))
        read_blocks(reader, id);
    const struct sea_label_info *label = in_block(reader, id);
    if (label && label->name)
        return label;
    read_rows(reader, id);
    return reader->labels[id % SEA_CACHED_LABELS];
}

const struct sea_label_info *sea_reader_label(struct sea_reader *reader, uint32_t id)
{
    const struct sea_label_info *label = in_block(reader, id);
    return label && label->name    ? label
           : is_cached(reader, id) ? reader->labels[id % SEA_CACHED_LABELS]
                                   : read_label(reader, id);
}

void sea_reader_drop_labels(struct sea_reader *reader)
{
    for (size_t i = 0; i < SEA_CACHED_LABELS; i++)
        free(reader->labels[i]);
    for (size_t i = 0; i < SEA_CACHED_LABEL_BLOCKS; i++)
        sea_label_block_release(&reader->label_blocks.cached[i]);
}
