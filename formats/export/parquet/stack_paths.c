#include "formats/export/parquet/stack_paths.h"

#include "base/buffer.h"
#include "formats/export/parquet/table.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { CACHED_HASHES = 1 << 18 };

struct sea_stack_paths {
    struct sea_part_table table;
    char *path;
    struct known_hash {
        int64_t id, hash;
    } cache[CACHED_HASHES];
};

struct sea_stack_paths *sea_stack_paths_open(struct sea_part *part)
{
    struct sea_stack_paths *paths = SEA_NEW(struct sea_stack_paths);
    sea_part_table_open(&paths->table, part, SEA_STACK_PATH_TABLE);
    sea_part_table_add_field(&paths->table, "stack_hash", "INTEGER");
    sea_part_table_add_field(&paths->table, "path", "TEXT");
    sea_part_table_add_field(&paths->table, "function", "TEXT");
    sea_part_table_add_context(&paths->table, false, false);
    /* Each day repeats the paths that it uses, so that old days can be deleted. */
    int64_t day = sea_part_day(part, part->from_ts);
    sea_part_run(part,
                 "CREATE TEMP TABLE IF NOT EXISTS shipped_path(hash INTEGER PRIMARY KEY);"
                 "CREATE TEMP TABLE IF NOT EXISTS shipped_stack(id INTEGER PRIMARY KEY, part);"
                 "DELETE FROM shipped_stack WHERE NOT EXISTS (SELECT 1 FROM stack WHERE id = shipped_stack.id);"
                 "DELETE FROM shipped_path WHERE %d",
                 day != sea_part_mark(part, "path_day"));
    sea_part_set_mark(part, "path_day", day);
    return paths;
}

/* As a line of folded stacks has it. Returns where the innermost function starts. */
static size_t spell_out(struct sea_stack_paths *paths, int64_t id)
{
    struct sea_part *part = paths->table.part;
    sqlite3_stmt *row =
        sea_reader_select(part->reader, "SELECT symbol_id FROM stack WHERE id = ? ORDER BY depth DESC", id, 0);
    size_t innermost = 0;
    arrsetcap(paths->path, 1);
    sea_array_clear(paths->path);
    for (bool is_first = true; sea_part_next_row(part, row); is_first = false) {
        sea_append_text(&paths->path, is_first ? "" : ";");
        innermost = arrlenu(paths->path);
        char *name = sea_select_text(part->names, "SELECT name FROM symbol WHERE id = ?", sqlite3_column_int64(row, 0));
        sea_append_escaped(&paths->path, name ? name : "?", ";");
        free(name);
    }
    return innermost;
}

static bool is_new(struct sea_part *part, int64_t hash)
{
    sea_part_next_row(part, sea_reader_select(part->reader, "INSERT OR IGNORE INTO shipped_path VALUES(?)", hash, 0));
    return !part->has_failed && sqlite3_changes(sea_reader_db(part->reader));
}

struct sea_value sea_stack_hash(struct sea_stack_paths *paths, int64_t id)
{
    struct known_hash *known = &paths->cache[(uint64_t)id % CACHED_HASHES];
    if (!id || known->id == id)
        return id ? sea_int(known->hash) : sea_text(NULL);
    struct sea_part *part = paths->table.part;
    if (part->number > 1)
        sea_part_next_row(part, sea_reader_select(part->reader, "INSERT OR IGNORE INTO shipped_stack VALUES(?, ?)", id,
                                                  part->number));
    size_t innermost = spell_out(paths, id), length = arrlenu(paths->path);
    *known = (struct known_hash){ id, (int64_t)XXH64(paths->path, length, 0) };
    struct sea_part_table *table = &paths->table;
    if (!table->is_left_out && is_new(part, known->hash)) {
        sea_part_table_begin_rows(table, part->from_ts, 0);
        sea_part_table_put(table, 0, sea_int(known->hash));
        sea_part_table_put(table, 1, (struct sea_value){ SEA_TEXT, (uint32_t)length, .text = paths->path });
        sea_part_table_put(
            table, 2, (struct sea_value){ SEA_TEXT, (uint32_t)(length - innermost), .text = paths->path + innermost });
        sea_part_table_end_rows(table, 1);
    }
    return sea_int(known->hash);
}

void sea_stack_paths_close(struct sea_stack_paths *paths)
{
    sea_part_table_close(&paths->table);
    arrfree(paths->path);
    free(paths);
}
