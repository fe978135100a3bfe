#include "tests/unit/suite.h"

#include "storage/format/label_bits.h"

enum { ROUNDS = 2000, MOST_OPS = 400, MOST_LABELS = 12, BYTES = SEA_CHUNK_LABEL_BITS / 8 };

START_TEST(exactly_the_labels_of_the_events_are_set)
{
    for (int round = 0; round < ROUNDS; round++) {
        uint32_t labels[MOST_LABELS], count = 1 + sea_random_below(MOST_LABELS);
        for (uint32_t i = 0; i < count; i++)
            labels[i] = (uint32_t)sea_random_bits(32);
        uint8_t ops[MOST_OPS * SEA_MAX_VARINT], *end = ops, expected[BYTES] = { 0 }, found[BYTES] = { 0 };
        for (uint32_t left = sea_random_below(MOST_OPS); left; left--) {
            uint32_t op = sea_random_below(2) ? SEA_OP_END : 1 + sea_random_below(7);
            uint32_t operand = op == SEA_OP_END ? SEA_NO_END * sea_random_below(2) : labels[sea_random_below(count)];
            end = sea_put_varint(end, (uint64_t)operand << SEA_OP_BITS | op);
            if (op != SEA_OP_END)
                expected[operand % SEA_CHUNK_LABEL_BITS / 8] |= (uint8_t)(1 << operand % 8);
        }
        int size = sea_find_labels((struct sea_bytes){ ops, (size_t)(end - ops) }, found), expected_size = BYTES;
        while (expected_size && !expected[expected_size - 1])
            expected_size--;
        ck_assert_mem_eq(found, expected, BYTES);
        ck_assert_int_eq(size, expected_size);
    }
}
END_TEST

START_TEST(no_label_is_missed_among_many)
{
    enum { OPS = 8192 };
    for (uint32_t labels = 100; labels < 3000; labels += 100) {
        static uint8_t ops[OPS * SEA_MAX_VARINT];
        uint8_t *end = ops, found[BYTES] = { 0 };
        for (int i = 0; i < OPS; i++)
            end = sea_put_varint(end, sea_random_below(labels) << SEA_OP_BITS | SEA_OP_BEGIN);
        end = sea_put_varint(end, (SEA_CHUNK_LABEL_BITS - 1) << SEA_OP_BITS | SEA_OP_INSTANT);
        ck_assert_int_eq(sea_find_labels((struct sea_bytes){ ops, (size_t)(end - ops) }, found), BYTES);
        ck_assert(found[BYTES - 1] & 0x80);
        ck_assert_int_eq(found[BYTES - 2] == 0xff, labels > SEA_CHUNK_LABEL_BITS * 3 / 4);
    }
}
END_TEST

SEA_TEST_MAIN(exactly_the_labels_of_the_events_are_set, no_label_is_missed_among_many)
