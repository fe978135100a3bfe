/* The daemon's two hot loops, each against a plain reading of the same records. */
#include "tests/unit/suite.h"

#include "daemon/producers/ingest/slices/slices.h"

#include <stdio.h>

enum { ROUNDS = 10000, NAMES = 40, OUTER = 6, ROOM = SEA_LONGEST_RUN + OUTER + 1, DOMAIN = 5, FIRST_ID = 1000 };

struct table {
    uint8_t ops[ROOM * SEA_MAX_VARINT], times[ROOM * SEA_MAX_VARINT];
    struct sea_frame frames[ROOM];
    struct sea_run run;
};

static sea_task_name names[NAMES];
static uint32_t labels[NAMES], label_bits, odds_of_others;
static uint64_t words[SEA_LONGEST_RUN];

/* Each kind of unusual record comes once in `odds` records. */
static uint64_t random_record(uint32_t odds, uint32_t delta_bits, uint32_t *depth)
{
    uint32_t name = 1 + sea_random_below(NAMES - 1), domain = DOMAIN;
    enum sea_tag tag = *depth && sea_random_below(2) ? SEA_TAG_END : SEA_TAG_BEGIN;
    uint64_t delta = sea_random_bits(sea_random_below(odds) ? delta_bits : 30);
    if (!sea_random_below(odds_of_others))
        return sea_other_record(SEA_OP_INSTANT + sea_random_below(2), (uint32_t)sea_random_bits(label_bits), delta);
    if (!sea_random_below(odds))
        name = (uint32_t)sea_random_bits(22);
    if (!sea_random_below(odds))
        domain = (uint32_t)sea_random_bits(10);
    if (!sea_random_below(odds))
        tag = sea_random_below(2) ? SEA_TAG_LONG : SEA_TAG_END;
    *depth += tag == SEA_TAG_BEGIN ? 1 : -(tag == SEA_TAG_END && *depth);
    return sea_short_record(tag, sea_short_label(domain, name), delta);
}

static const uint64_t *make_round(struct sea_run *run, uint32_t *outer)
{
    label_bits = sea_random_below(4) ? 11 : 22;
    odds_of_others = 1U << sea_random_below(10);
    for (uint32_t name = 1; name < NAMES; name++) {
        labels[name] = (uint32_t)sea_random_bits(label_bits);
        names[name] = sea_task_name_for(DOMAIN, labels[name]);
    }
    uint32_t count = 1 + sea_random_below(SEA_LONGEST_RUN), odds = 2U << sea_random_below(14);
    uint32_t delta_bits = 1 + sea_random_below(19), depth = *outer = sea_random_below(OUTER);
    for (uint32_t i = 0; i < count; i++)
        words[i] = random_record(odds, delta_bits, &depth);
    uint64_t slope = sea_random() >> (63 - SEA_SLOPE_SHIFT - (sea_random_below(4) ? 0 : sea_random_below(10)));
    uint64_t elapsed = sea_random_bits(40);
    *run = (struct sea_run){
        .at = words,
        .upcoming = words,
        .segment = { sea_random(), elapsed + 1 + sea_random_bits(40), slope, (int64_t)sea_random_bits(50) },
        .elapsed = elapsed,
        .names = names,
        .name_count = NAMES,
    };
    return words + count;
}

static void start(struct table *table, const struct sea_run *run, uint32_t outer)
{
    memset(table->frames, 0, sizeof(table->frames));
    table->run = *run;
    table->run.cursor =
        (struct sea_track_cursor){ table->ops, table->times, 0, FIRST_ID, table->frames + outer, table->frames };
}

static void write_plainly(struct sea_run *run, const uint64_t *end)
{
    for (struct sea_track_cursor *cursor = &run->cursor; run->at < end; run->at++) {
        uint64_t word = *run->at, elapsed = run->elapsed + (word >> SEA_DELTA_SHIFT);
        uint32_t name = sea_short_name(word), tag = word & SEA_TAG_MASK;
        bool is_known = name < NAMES && names[name] && sea_short_domain(word) == DOMAIN;
        if (tag == SEA_TAG_LONG || (tag != SEA_TAG_OTHER && !is_known) || elapsed >= run->segment.span ||
            (tag == SEA_TAG_END && cursor->top == cursor->floor))
            return;
        int64_t ts = sea_segment_ns(&run->segment, run->elapsed = elapsed);
        uint32_t op = tag == SEA_TAG_OTHER ? (uint32_t)word >> SEA_OTHER_OP_SHIFT : SEA_OP_END;
        cursor->ops =
            sea_put_varint(cursor->ops, tag == SEA_TAG_BEGIN ? labels[name] << SEA_OP_BITS | SEA_OP_BEGIN : op);
        cursor->times = sea_put_varint(cursor->times, (uint64_t)(ts - cursor->last_ts));
        cursor->last_ts = ts;
        if (tag == SEA_TAG_OTHER)
            cursor->next_id++;
        else if (tag == SEA_TAG_END)
            cursor->top--;
        else
            *cursor->top++ = (struct sea_frame){ cursor->next_id++, ts, labels[name], 0 };
    }
}

static bool is_same(const void *one, const void *one_end, const void *other, const void *other_end)
{
    ptrdiff_t bytes = (const char *)one_end - (const char *)one;
    return bytes == (const char *)other_end - (const char *)other && memcmp(one, other, (size_t)bytes) == 0;
}

/* Returns how many records the vector loop took. */
static ptrdiff_t check_round(bool by_eights)
{
    static struct table expected, found;
    struct sea_run run;
    uint32_t outer;
    const uint64_t *end = make_round(&run, &outer);
    start(&expected, &run, outer);
    start(&found, &run, outer);
    write_plainly(&expected.run, end);
    sea_run_write(&found.run, words + 1);
    const uint64_t *before = found.run.at;
    if (by_eights && before > words)
        sea_run_write_eights(&found.run, end);
    ptrdiff_t taken = found.run.at - before;
    sea_run_write(&found.run, end);

    const struct sea_track_cursor *cursor = &found.run.cursor, *wanted = &expected.run.cursor;
    ck_assert(found.run.at == expected.run.at && found.run.elapsed == expected.run.elapsed);
    ck_assert(cursor->last_ts == wanted->last_ts && cursor->next_id == wanted->next_id);
    ck_assert(is_same(found.ops, cursor->ops, expected.ops, wanted->ops));
    ck_assert(is_same(found.times, cursor->times, expected.times, wanted->times));
    ck_assert(is_same(found.frames, cursor->top, expected.frames, wanted->top));
    return taken;
}

START_TEST(one_by_one_gives_the_plain_result)
{
    for (int round = 0; round < ROUNDS; round++)
        check_round(false);
}
END_TEST

START_TEST(by_eights_gives_the_plain_result)
{
    ptrdiff_t taken = 0;
    for (int round = 0; round < ROUNDS; round++)
        taken += check_round(true);
    ck_assert_int_gt(taken, (ptrdiff_t)20 * ROUNDS);
}
END_TEST

int main(void)
{
    enum { SKIPPED = 77 }; /* SKIP_RETURN_CODE in CMakeLists.txt */
    if (sea_run_tests(__FILE__, (const TTest *[]){ one_by_one_gives_the_plain_result, NULL }) != EXIT_SUCCESS)
        return EXIT_FAILURE;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2"))
        return sea_run_tests(__FILE__, (const TTest *[]){ by_eights_gives_the_plain_result, NULL });
#endif
    printf("%s: skipped, as this processor has no AVX2\n", by_eights_gives_the_plain_result->name);
    return SKIPPED;
}
