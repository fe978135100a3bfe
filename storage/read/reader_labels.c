/* The reader's cache of labels. */
#include "storage/read/reader_private.h"

#include "storage/read/numbered_names.h"

enum { FEWEST_READ_AHEAD = 16, MOST_READ_AHEAD = 1024, TEXTS = 4 };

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
    if (reader->groups_numbers && label->kind && strcmp(label->kind, "key") != 0)
        sea_group_numbers(label->name);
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
    reader->labels_read_ahead = follows && id > MOST_READ_AHEAD ? SEA_MIN(count, UINT32_MAX - id) : 0;
    return reader->labels_read_ahead;
}

__attribute__((noinline)) static void read_labels(struct sea_reader *reader, uint32_t id)
{
    reader->last_label_read = id + count_ahead(reader, id);
    sqlite3_stmt *row =
        sea_reader_select(reader, "SELECT id, name, domain, kind, symbol_id FROM label WHERE id BETWEEN ? AND ?", id,
                          reader->last_label_read);
    while (sqlite3_step(row) == SQLITE_ROW)
        cache_row(reader, row);
    sqlite3_reset(row);
    if (!is_cached(reader, id))
        cache_label(reader, id, 0, (struct sea_bytes[TEXTS]){ 0 });
}

const struct sea_label_info *sea_reader_label(struct sea_reader *reader, uint32_t id)
{
    if (!is_cached(reader, id))
        read_labels(reader, id);
    return reader->labels[id % SEA_CACHED_LABELS];
}
