#include "base/memory.h"
#include "storage/read/reader.h"
#include "storage/write/recent_names.h"
#include "storage/write/track.h"
#include "tests/unit/suite.h"

#include <uv.h>

enum { LABELS = 14000, LONG_NAME = 5000 };

static char *path;
static struct sea_error error;

/* Some have what no block takes: no name, a symbol, too long a name, or one domain too many. */
static struct sea_label_info label_of(uint32_t id)
{
    static char name[LONG_NAME + 1], domain[32];
    snprintf(name, sizeof(name), "%0*u", id / 100 == 100 ? LONG_NAME : 1, id);
    snprintf(domain, sizeof(domain), "domain %u", id / 1000 == 12 ? id : id % 3);
    return (struct sea_label_info){ id,
                                    0,
                                    id % 97 ? name : NULL,
                                    id % 5 || id % 97 == 0 ? domain : NULL,
                                    id == LABELS - 1 ? "rare"
                                    : id % 7         ? "task"
                                                     : NULL,
                                    id % 97 && id % 89 ? NULL : "file" };
}

static void write_labels(struct sea_writer *writer, uint32_t first, uint32_t last)
{
    for (uint32_t id = first; id <= last; id++) {
        struct sea_label_info label = label_of(id);
        uint32_t symbol =
            label.file ? sea_writer_symbol(writer, &(struct sea_symbol){ NULL, label.file, .line = id }) : 0;
        ck_assert_uint_eq(
            (id % 2 ? sea_writer_label : sea_writer_recent_label)(writer, label.name, label.domain, label.kind, symbol),
            id);
    }
    sea_writer_commit(writer, last);
}

static bool is_right(const char *found, const char *wanted)
{
    return strcmp(found ? found : "(null)", wanted ? wanted : "(null)") == 0;
}

static size_t count_wrong(struct sea_reader *reader, uint32_t last, uint32_t stride)
{
    size_t wrong = 0;
    for (uint32_t i = 0; i < last; i++) {
        struct sea_label_info wanted = label_of(i * stride % last + 1);
        const struct sea_label_info *found = sea_reader_label(reader, wanted.id);
        wrong += found->id != wanted.id || !is_right(found->name, wanted.name) ||
                 !is_right(found->domain, wanted.domain) || !is_right(found->kind, wanted.kind) ||
                 !is_right(found->file, wanted.file);
    }
    return wrong;
}

static struct sea_writer *create(void)
{
    struct sea_writer *writer;
    path = sea_asprintf("/tmp/seatrace-labels-%d.seadb", (int)uv_os_getpid());
    sea_session_remove(path, &error);
    ck_assert_int_eq(sea_writer_create(path, SEA_SMALL_PAGES, &writer, &error), 0);
    sea_writer_start(writer, "labels", 0);
    return writer;
}

static void finish(struct sea_reader *reader)
{
    sea_reader_close(reader);
    sea_session_remove(path, &error);
    free(path);
}

static int note_commit(sqlite3 *db, void *semaphore)
{
    (void)db;
    uv_sem_post(*(uv_sem_t **)semaphore);
    return SQLITE_OK;
}

START_TEST(a_reader_follows_a_session_into_its_blocks)
{
    struct sea_writer *writer = create();
    struct sea_reader *reader = NULL;
    uv_sem_t committed, *pointer = &committed;
    uv_sem_init(&committed, 0);
    const uint32_t ends[] = { 0, 8000, 8300, 8301, 10050, LABELS };
    for (size_t i = 1; i < SEA_COUNT(ends); i++) {
        write_labels(writer, ends[i - 1] + 1, ends[i]);
        sea_write_queue_call_between(sea_writer_queue(writer), note_commit, &pointer, sizeof(uv_sem_t *));
        uv_sem_wait(&committed);
        ck_assert(reader || sea_reader_open_as(path, true, &reader, &error) == 0);
        ck_assert_uint_eq(count_wrong(reader, ends[i], 1), 0);
        ck_assert_int_eq(sea_select_int(sea_reader_db(reader), "PRAGMA user_version"), i == 1 ? 1 : 2);
        ck_assert_int_eq(sea_select_int(sea_reader_db(reader), "SELECT max(id) FROM label"), ends[i]);
    }
    uv_sem_destroy(&committed);
    ck_assert_int_ge(sea_writer_close(writer, &error), 0);
    finish(reader);
}
END_TEST

static struct sea_reader *write_and_open(const char *change)
{
    struct sea_writer *writer = create();
    write_labels(writer, 1, LABELS);
    ck_assert_int_eq(sea_writer_close(writer, &error), 0);
    sqlite3 *db;
    ck_assert(sqlite3_open(path, &db) == SQLITE_OK && sqlite3_exec(db, change, NULL, NULL, NULL) == SQLITE_OK);
    sqlite3_close(db);
    struct sea_reader *reader;
    ck_assert_int_eq(sea_reader_open(path, &reader, &error), 0);
    return reader;
}

START_TEST(the_table_has_the_rows_and_the_blocks_in_order)
{
    struct sea_reader *reader = write_and_open("");
    ck_assert_uint_eq(count_wrong(reader, LABELS, 3001), 0);
    sqlite3 *db = sea_reader_db(reader);
    ck_assert_int_lt(sea_select_int(db, "SELECT count(*) FROM label_row WHERE id > 8192"), 1000);
    const char *scans[] = { "SELECT * FROM label WHERE id > 7999 AND id <= 13001 ORDER BY id",
                            "SELECT * FROM label WHERE id >= 8000 AND id < 13002 ORDER BY id DESC" };
    for (uint32_t backwards = 0; backwards < 2; backwards++) {
        sqlite3_stmt *row = sea_reader_select(reader, scans[backwards], 0, 0);
        uint32_t count = 0, wrong = 0;
        for (; sqlite3_step(row) == SQLITE_ROW; count++) {
            struct sea_label_info wanted = label_of(backwards ? 13001 - count : 8000 + count);
            const char *texts[] = { wanted.name, wanted.domain, wanted.kind };
            wrong += sqlite3_column_int64(row, 0) != wanted.id || !sqlite3_column_int(row, 4) != !wanted.file;
            for (int i = 0; i < 3; i++)
                wrong += !is_right((const char *)sqlite3_column_text(row, i + 1), texts[i]);
        }
        ck_assert(sqlite3_reset(row) == SQLITE_OK && count == 5002 && !wrong);
    }
    ck_assert_int_eq(sea_select_int(db, "SELECT sum(id) FROM label WHERE kind IN ('rare', 'absent')"), LABELS - 1);
    ck_assert_int_eq(sea_select_int(db, "SELECT id FROM label WHERE kind = 'RARE' COLLATE NOCASE"), LABELS - 1);
    ck_assert_int_eq(sea_select_int(db, "SELECT name FROM label WHERE id = '9001'"), 9001);
    finish(reader);
}
END_TEST

START_TEST(a_damaged_block_fails_the_scan)
{
    const char *changes[] = { "UPDATE label_block SET names = substr(names, 1, length(names) - 1)",
                              "UPDATE label_block SET pairs = x'0161'", "UPDATE label_block SET pairs = x'0000'" };
    for (size_t i = 0; i < SEA_COUNT(changes); i++) {
        struct sea_reader *reader = write_and_open(changes[i]);
        struct sea_scan *scan = sea_scan_start(reader, SEA_ALL_TIME, SEA_TYPE_BIT(SEA_SLICE));
        const struct sea_batch *batch;
        ck_assert_ptr_null(sea_reader_label(reader, 9001)->name);
        ck_assert_int_eq(sea_scan_next(scan, &batch, &error), -1);
        ck_assert_ptr_nonnull(strstr(error.text, "names cannot be read"));
        sea_scan_end(scan);
        finish(reader);
    }
}
END_TEST

SEA_TEST_MAIN(a_reader_follows_a_session_into_its_blocks, the_table_has_the_rows_and_the_blocks_in_order,
              a_damaged_block_fails_the_scan)
