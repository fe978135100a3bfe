#include "base/sorter.h"
#include "tests/unit/suite.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

enum { RECORDS = 5000, LONGEST_TAIL = 9000 };

struct record {
    struct sea_sort_key key;
    size_t bytes;
    unsigned char tail[];
};

static void fill(struct sea_sorter *sorter, size_t count)
{
    unsigned seed = 1;
    for (size_t i = 0; i < count; i++) {
        size_t bytes = (size_t)rand_r(&seed) % (i % 100 ? 40 : LONGEST_TAIL);
        struct record *record = sea_sorter_add(sorter, sizeof(*record) + bytes);
        *record = (struct record){ { rand_r(&seed) % 50 - 25, rand_r(&seed) % 3 - 1, i }, bytes };
        memset(record->tail, (unsigned char)i, bytes);
    }
}

static int64_t rank_of(const struct sea_sort_key *key)
{
    return (key->ts * 3 + key->tie) * RECORDS + (int64_t)key->order;
}

START_TEST(each_record_comes_back_once_whole_and_in_order_whatever_the_memory)
{
    const size_t memories[] = { 1, 1000, 50000, 1 << 24 }, counts[] = { 0, 1, RECORDS };
    for (size_t trial = 0; trial < 12; trial++) {
        struct sea_sorter *sorter = sea_sorter_new("/tmp/seatrace", memories[trial % 4]);
        fill(sorter, counts[trial / 4]);
        size_t given = 0, faults = 0;
        int64_t last = INT64_MIN;
        for (const struct record *record; (record = sea_sorter_next(sorter)); given++) {
            faults += rank_of(&record->key) <= last;
            last = rank_of(&record->key);
            for (size_t i = 0; i < record->bytes; i++)
                faults += record->tail[i] != (unsigned char)record->key.order;
        }
        ck_assert_uint_eq(faults, 0);
        ck_assert_uint_eq(given, counts[trial / 4]);
        ck_assert_int_eq(sea_sorter_check(sorter, &(struct sea_error){ 0 }), 0);
        sea_sorter_free(sorter);
    }
}
END_TEST

struct named {
    struct sea_sort_key key;
    char text[32];
};

static int compare_named(const void *left, const void *right)
{
    const struct named *a = left, *b = right;
    if (a->key.ts != b->key.ts || a->key.tie != b->key.tie)
        return (a->key.ts != b->key.ts ? a->key.ts < b->key.ts : a->key.tie < b->key.tie) ? -1 : 1;
    int by_text = strcmp(a->text, b->text);
    return by_text ? by_text : (a->key.order > b->key.order) - (a->key.order < b->key.order);
}

START_TEST(ties_go_by_their_texts_as_with_qsort)
{
    static const int64_t numbers[] = { INT64_MIN, -1, 0, 1, INT64_MAX };
    static struct named records[RECORDS];
    for (unsigned trial = 0, seed = 1; trial < 12; trial++) {
        struct sea_sorter *sorter = sea_sorter_new("/tmp/seatrace", trial % 2 ? 1 << 24 : 50000);
        sea_sorter_use_text(sorter);
        for (struct named *each = records; each < records + RECORDS; each++) {
            each->key = (struct sea_sort_key){ numbers[(unsigned)rand_r(&seed) % (trial % 5 + 1)],
                                               numbers[rand_r(&seed) % 2 * 4], (uint64_t)numbers[rand_r(&seed) % 5] };
            for (size_t i = 0; i < sizeof(each->text); i++) /* also after its end */
                each->text[i] = "a\1\x80\xff"[i < 2 * (size_t)trial ? 0 : rand_r(&seed) % 4];
            each->text[(size_t)rand_r(&seed) % sizeof(each->text)] = '\0';
            memcpy(sea_sorter_add(sorter, sizeof(*each)), each, sizeof(*each));
        }
        qsort(records, RECORDS, sizeof(*records), compare_named);
        size_t given = 0, faults = 0;
        for (const struct named *each; given < RECORDS && (each = sea_sorter_next(sorter)); given++)
            faults += compare_named(each, &records[given]) != 0;
        ck_assert(!faults && given == RECORDS && !sea_sorter_next(sorter));
        sea_sorter_free(sorter);
    }
}
END_TEST

START_TEST(thousands_of_runs_are_not_all_read_at_once)
{
    enum { MEMORY_BYTES = 8192, RECORD_BYTES = 1000, RUNS = 2000 };
    size_t before = mallinfo2().uordblks;
    struct sea_sorter *sorter = sea_sorter_new("/tmp/seatrace", MEMORY_BYTES);
    for (size_t i = 0; i < RUNS * MEMORY_BYTES / RECORD_BYTES; i++)
        memset(sea_sorter_add(sorter, RECORD_BYTES), (unsigned char)i, RECORD_BYTES);
    ck_assert_ptr_nonnull(sea_sorter_next(sorter));
    ck_assert_uint_lt(mallinfo2().uordblks, before + RUNS * RECORD_BYTES);
    sea_sorter_free(sorter);
}
END_TEST

START_TEST(a_file_that_cannot_be_made_is_a_failure)
{
    struct sea_sorter *sorter = sea_sorter_new("/dev/null/x", 1000);
    struct sea_error error;
    fill(sorter, RECORDS);
    ck_assert_ptr_null(sea_sorter_next(sorter));
    ck_assert_int_eq(sea_sorter_check(sorter, &error), -1);
    ck_assert_ptr_nonnull(strstr(error.text, "not a directory"));
    sea_sorter_free(sorter);
}
END_TEST

SEA_TEST_MAIN(each_record_comes_back_once_whole_and_in_order_whatever_the_memory, ties_go_by_their_texts_as_with_qsort,
              thousands_of_runs_are_not_all_read_at_once, a_file_that_cannot_be_made_is_a_failure)
