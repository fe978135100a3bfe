/* The reader's quick ways against its plain ones: vector code, bare slices and loading on other threads. */
#include "tests/unit/suite.h"

#include "analysis/profile/profile.h"
#include "storage/format/decode/decode.h"
#include "storage/write/track.h"

#include <stdio.h>
#include <unistd.h>

enum { THREADS = 3, NAMES = 300, MOST_DEPTH = 9, STEPS = 900000, CHUNK_OPS = 3000 };

static struct sea_error error;

static void put_varint(uint8_t **column, uint64_t value)
{
    uint8_t *at = arraddnptr(*column, SEA_MAX_VARINT);
    size_t size = (size_t)(sea_put_varint(at, value) - *column);
    arrsetlen(*column, size);
}

static void check_expansion(void (*expand)(struct sea_varints *), struct sea_cursor column)
{
    struct sea_varints varints = { column };
    while (column.at < column.end) {
        expand(&varints);
        for (uint32_t i = 0; i < varints.count; i++)
            if (varints.block[i] != sea_get_varint(&column) || column.is_broken)
                ck_abort_msg("varint %u of a block differs", i);
        ck_assert_ptr_eq(varints.rest.at, column.at);
        if (varints.count)
            continue;
        sea_get_varint(&column);
        ck_assert(column.is_broken || column.at - varints.rest.at > SEA_SHORT_VARINT_BYTES);
        column.is_broken = false;
        varints.rest = column;
    }
}

START_TEST(blocks_hold_the_varints_of_any_bytes)
{
    for (int trial = 0; trial < 400; trial++) {
        size_t size = 1 + sea_random_bits(12);
        uint32_t go_on_in_1024 = (uint32_t)sea_random_bits(10);
        uint8_t *bytes = sea_zalloc(size + SEA_COLUMN_PADDING);
        for (size_t i = 0; i < size; i++)
            bytes[i] = (uint8_t)(sea_random_below(0x80) | (sea_random_below(1024) < go_on_in_1024 ? 0x80 : 0));
        memset(bytes + size, SEA_PADDING_BYTE, SEA_COLUMN_PADDING);
        check_expansion(sea_varints_expand, (struct sea_cursor){ bytes, bytes + size });
        check_expansion(sea_varints_expand_plainly, (struct sea_cursor){ bytes, bytes + size });
        free(bytes);
    }
}
END_TEST

START_TEST(varints_of_any_length_are_read_back)
{
    uint64_t values[2000];
    uint8_t *bytes = NULL;
    for (size_t i = 0; i < SEA_COUNT(values); i++)
        put_varint(&bytes, values[i] = sea_random_bits(64));
    struct sea_cursor column = { bytes, bytes + arrlen(bytes) };
    for (size_t i = 0; i < SEA_COUNT(values); i++)
        ck_assert_uint_eq(sea_get_varint(&column), values[i]);
    ck_assert(column.at == column.end && !column.is_broken);
    arrfree(bytes);
}
END_TEST

/* Now and then with a huge label, a long or backward step, or an end too many. */
static struct sea_bytes random_chunk(struct sea_packer *packer, struct sea_chunk_header *header)
{
    static const enum sea_op ops[] = { SEA_OP_END,   SEA_OP_END,     SEA_OP_END,         SEA_OP_BEGIN,
                                       SEA_OP_BEGIN, SEA_OP_INSTANT, SEA_OP_BEGIN_UNSEEN };
    uint8_t *bytes[SEA_COLUMN_COUNT] = { 0 };
    for (uint32_t left = sea_random_below(CHUNK_OPS), rarity = 1 + (uint32_t)sea_random_bits(14); left; left--) {
        enum sea_op op = ops[sea_random_below(SEA_COUNT(ops))];
        uint64_t operand =
            sea_random_below(rarity) ? (op == SEA_OP_END ? 0 : sea_random_bits(14)) : sea_random_bits(31);
        put_varint(&bytes[SEA_OPS], operand << SEA_OP_BITS | op);
        put_varint(&bytes[SEA_TIMES],
                   sea_random_below(rarity) ? sea_random_bits(20) : sea_random_bits(41) - sea_random_bits(40));
        put_varint(&bytes[SEA_DETAILS], 0);
        header->events += op != SEA_OP_END;
    }
    struct sea_bytes columns[SEA_COLUMN_COUNT];
    for (size_t i = 0; i < SEA_COLUMN_COUNT; i++)
        columns[i] = (struct sea_bytes){ bytes[i], arrlenu(bytes[i]) };
    struct sea_bytes chunk = sea_chunk_pack(packer, columns);
    for (size_t i = 0; i < SEA_COLUMN_COUNT; i++)
        arrfree(bytes[i]);
    return chunk;
}

static void check_bare(const struct sea_batch *whole, const struct sea_bare_slice *bare)
{
    size_t count = 0;
    SEA_EACH(event, whole->events) {
        if (event->type != SEA_SLICE)
            continue;
        struct sea_event slice =
            count < arrlenu(bare) ? sea_bare_event(&bare[count], 0) : (struct sea_event){ .dur = -1 };
        if (slice.ts != event->ts || slice.dur != event->dur || slice.label != event->label ||
            slice.depth != event->depth || slice.incomplete != event->incomplete)
            ck_abort_msg("bare slice %zu differs", count);
        count++;
    }
    ck_assert_uint_eq(count, arrlenu(bare));
}

START_TEST(bare_slices_are_those_of_the_whole_chunk)
{
    struct sea_packer *packer = sea_packer_new();
    struct sea_batch whole = { 0 }, bare = { 0 };
    int compared = 0, refused = 0;
    for (int trial = 0; trial < 600; trial++) {
        struct sea_chunk_header header = { sea_first_id_of(1), .depth = sea_random_below(100) };
        struct sea_bytes chunk = random_chunk(packer, &header);
        header.events = sea_random_below(10) ? header.events : sea_random_below(CHUNK_OPS);
        int rc = sea_chunk_decode(&header, chunk, &whole, &error);
        ck_assert_int_eq(sea_chunk_decode_bare(&header, chunk, &bare, &error), rc);
        refused += rc < 0;
        if (!arrlen(sea_batch_bare(&bare))) {
            ck_assert_uint_eq(arrlenu(bare.events), arrlenu(whole.events));
            continue;
        }
        check_bare(&whole, sea_batch_bare(&bare));
        compared++;
    }
    ck_assert_int_gt(compared, 200);
    ck_assert_int_gt(refused, 50);
    sea_batch_release(&whole);
    sea_batch_release(&bare);
    sea_packer_free(packer);
}
END_TEST

static char folder[] = "/tmp/sea-read-XXXXXX", path[64];

static void act_at_random(struct sea_track *track, int64_t ts, uint32_t label)
{
    uint32_t choice = sea_random_below(64), depth = sea_track_depth(track);
    if (choice < 6)
        sea_track_counter(track, ts, label, sea_track_id(track), sea_int(choice));
    else if (choice < 34 && depth < MOST_DEPTH)
        sea_track_begin(track, ts, label, choice == 6 ? SEA_NO_BEGIN : 0);
    else if (depth)
        sea_track_end(track, ts, choice == 34 ? SEA_NO_END : 0);
}

/* Long enough for other threads to join in. Returns its length. */
static int64_t write_session(void)
{
    ck_assert(mkdtemp(folder));
    snprintf(path, sizeof(path), "%s/test.seadb", folder);
    struct sea_writer *writer;
    ck_assert_int_eq(sea_writer_create(path, SEA_SMALL_PAGES, &writer, &error), 0);
    sea_writer_start(writer, "test", 0);
    struct sea_track *tracks[THREADS];
    for (int i = 0; i < THREADS; i++)
        tracks[i] =
            sea_track_open(writer, sea_writer_add_track(writer, &(struct sea_owner){ 0 }, "thread", NULL, NULL));
    uint32_t labels[NAMES];
    for (int i = 0; i < NAMES; i++)
        labels[i] = sea_writer_label(writer, (char[]){ (char)('a' + i % 26), (char)('a' + i / 26), 0 }, "test",
                                     i % 50 == 7 ? "object" : "task", 0);
    int64_t ts = 0;
    for (int step = 0; step < STEPS; step++) {
        ts += (int64_t)sea_random_bits(10);
        act_at_random(tracks[sea_random_below(THREADS)], ts, labels[sea_random_bits(9) % NAMES]);
        if (!sea_random_below(8000))
            sea_writer_commit(writer, ts);
    }
    for (int i = 0; i < THREADS; i++)
        sea_track_close(tracks[i], ts);
    sea_writer_end(writer, SEA_STOPPED_ON_REQUEST);
    sea_writer_commit(writer, ts);
    ck_assert_int_eq(sea_writer_close(writer, &error), 0);
    return ts;
}

static struct sea_reader *open_session(void)
{
    struct sea_reader *reader;
    ck_assert_int_eq(sea_reader_open(path, &reader, &error), 0);
    return reader;
}

static void remove_session(struct sea_reader *reader)
{
    sea_reader_close(reader);
    sea_session_remove(path, &error);
    rmdir(folder);
}

static bool keep_all(void *context, const struct sea_batch *batch, const struct sea_event *slice)
{
    (void)context, (void)batch, (void)slice;
    return true;
}

static bool are_alike(const struct sea_node *a, const struct sea_node *b)
{
    return a->label == b->label && a->depth == b->depth && a->total == b->total && a->self == b->self &&
           a->count == b->count && a->unfinished == b->unfinished && a->durations.sum == b->durations.sum &&
           a->durations.squares == b->durations.squares &&
           sea_distribution_quantile(&a->durations, 0.9) == sea_distribution_quantile(&b->durations, 0.9);
}

START_TEST(a_profile_of_bare_slices_is_that_of_whole_events)
{
    int64_t length = write_session();
    struct sea_reader *reader = open_session();
    for (int trial = 0; trial < 6; trial++) {
        struct sea_window window = trial % 2 ? (struct sea_window){ length / 9, length - length / 7 } : SEA_ALL_TIME;
        struct sea_profile_request quick = { { window }, (enum sea_shape)(trial / 2), SEA_BY_NAME }, plain = quick;
        plain.keeps = keep_all;
        struct sea_profile *a, *b;
        ck_assert_int_eq(sea_profile_build(reader, &quick, &a, &error), 0);
        ck_assert_int_eq(sea_profile_build(reader, &plain, &b, &error), 0);
        ck_assert_int_gt(arrlen(a->nodes), NAMES - 10);
        ck_assert_int_eq(arrlen(a->nodes), arrlen(b->nodes));
        ck_assert_int_eq(a->covered[0], b->covered[0]);
        for (size_t i = 0; i < arrlenu(a->nodes); i++)
            if (!are_alike(a->nodes[i], b->nodes[i]))
                ck_abort_msg("node %zu differs in trial %d", i, trial);
        sea_profile_free(a);
        sea_profile_free(b);
    }
    remove_session(reader);
}
END_TEST

struct outcome {
    uint64_t batches, digest;
    int rc;
};

static struct outcome scan_until(struct sea_reader *reader, bool reads_ahead, uint64_t most_batches)
{
    struct outcome outcome = { 0 };
    struct sea_scan *scan = sea_scan_start(reader, SEA_ALL_TIME, ~0U);
    if (reads_ahead)
        sea_scan_read_ahead(scan);
    const struct sea_batch *batch;
    for (; outcome.batches < most_batches && (outcome.rc = sea_scan_next(scan, &batch, &error)) > 0; outcome.batches++)
        SEA_EACH(event, batch->events)
            outcome.digest =
                31 * outcome.digest + (uint64_t)event->ts + 3 * event->bits + 5 * (uint64_t)event->parent_id;
    sea_scan_end(scan);
    return outcome;
}

static void check_scan(struct sea_reader *reader, uint64_t most_batches, int rc)
{
    struct outcome alone = scan_until(reader, false, most_batches), ahead = scan_until(reader, true, most_batches);
    ck_assert_int_eq(alone.rc, rc);
    ck_assert_int_eq(ahead.rc, rc);
    ck_assert_uint_eq(ahead.batches, alone.batches);
    ck_assert_uint_eq(ahead.digest, alone.digest);
}

static void change_file(const char *name, const char *sql)
{
    sqlite3 *db;
    ck_assert_int_eq(sqlite3_open(name, &db), SQLITE_OK);
    ck_assert_int_eq(sqlite3_exec(db, sql, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(db);
}

START_TEST(reading_ahead_gives_the_same_batches_and_failure_in_the_same_order)
{
    write_session();
    struct sea_reader *reader = open_session();
    check_scan(reader, UINT64_MAX, 0);
    check_scan(reader, (uint64_t)sea_select_int(sea_reader_db(reader), "SELECT count(*) - 20 FROM chunk"), 1);
    change_file(path, "UPDATE chunk SET events = events + 1 WHERE id = (SELECT max(id) - 20 FROM chunk)");
    check_scan(reader, UINT64_MAX, -1);
    ck_assert(strstr(error.text, path) && strstr(error.text, "damaged"));
    remove_session(reader);
}
END_TEST

START_TEST(reading_ahead_keeps_to_the_file_that_was_opened)
{
    write_session();
    struct sea_reader *reader = open_session();
    char *other = sea_asprintf("%s/other.seadb", folder), *copy = sea_asprintf("VACUUM INTO '%s'", other);
    change_file(path, copy);
    change_file(other, "DELETE FROM chunk");
    ck_assert_int_eq(rename(other, path), 0);
    check_scan(reader, UINT64_MAX, 0);
    free(copy);
    free(other);
    remove_session(reader);
}
END_TEST

SEA_TEST_MAIN(blocks_hold_the_varints_of_any_bytes, varints_of_any_length_are_read_back,
              bare_slices_are_those_of_the_whole_chunk, a_profile_of_bare_slices_is_that_of_whole_events,
              reading_ahead_gives_the_same_batches_and_failure_in_the_same_order,
              reading_ahead_keeps_to_the_file_that_was_opened)
