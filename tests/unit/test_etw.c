#include "base/memory.h"
#include "formats/etw/container.h"
#include "formats/etw/decoder.h"
#include "formats/etw/xpress.h"
#include "tests/unit/suite.h"

#define BYTES(text) ((struct sea_bytes){ (const uint8_t *)(text), sizeof(text) - 1 })

/* On the heap and of just that size, so that a sanitizer sees any step beyond. */
static uint8_t *random_bytes(size_t size)
{
    uint8_t *bytes = sea_zalloc(size);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)sea_random_bits(8);
    return bytes;
}

START_TEST(the_examples_of_ms_xca_unpack)
{
    uint8_t out[400];
    ck_assert_uint_eq(sea_xpress_unpack(BYTES("\x3f\0\0\0abcdefghijklmnopqrstuvwxyz"), out, sizeof(out)), 26);
    ck_assert_mem_eq(out, "abcdefghijklmnopqrstuvwxyz", 26);
    ck_assert_uint_eq(sea_xpress_unpack(BYTES("\xff\xff\xff\037abc\x17\0\x0f\xff\x26\x01"), out, sizeof(out)), 300);
    for (size_t i = 0; i < 300; i++)
        ck_assert_uint_eq(out[i], (uint8_t) "abc"[i % 3]);
}
END_TEST

START_TEST(a_match_may_have_a_32_bit_length_but_not_begin_before_the_start)
{
    uint8_t *out = sea_zalloc(80000);
    ck_assert_uint_eq(sea_xpress_unpack(BYTES("\xff\xff\xff\x7fx\x07\0\x0f\xff\0\0\0\0\1\0"), out, 80000),
                      1 + 65536 + 3);
    ck_assert_uint_eq(out[65539], 'x');
    ck_assert_uint_eq(sea_xpress_unpack(BYTES("\xff\xff\xff\x7fx\x08\0"), out, 80000), 1);
    free(out);
}
END_TEST

START_TEST(less_room_or_less_input_gives_the_front_of_the_same_bytes)
{
    for (int trial = 0; trial < 3000; trial++) {
        size_t packed_size = 1 + sea_random_below(300), room = 1 + sea_random_below(600);
        uint8_t *packed = random_bytes(packed_size), *part = sea_zalloc(room), whole[2000];
        memset(packed, 0, SEA_MIN(packed_size, 4)); /* literals first, for matches to refer to */
        size_t all = sea_xpress_unpack((struct sea_bytes){ packed, packed_size }, whole, sizeof(whole));
        size_t given = trial % 2 ? packed_size : sea_random_below((uint32_t)packed_size);
        size_t got = sea_xpress_unpack((struct sea_bytes){ packed, given }, part, room);
        ck_assert(given == packed_size ? got == SEA_MIN(all, room) : got <= all);
        ck_assert_mem_eq(part, whole, got);
        free(packed);
        free(part);
    }
}
END_TEST

START_TEST(ticks_become_nanoseconds_exactly_at_any_rate)
{
    for (int trial = 0; trial < 100000; trial++) {
        struct sea_etw_clock clock = { trial % 3 ? 1 + (int64_t)sea_random_bits(34) : 10000000,
                                       (int64_t)sea_random_bits(64) };
        int64_t ticks =
            (int64_t)((uint64_t)clock.zero_ticks + (trial % 2 ? sea_random_bits(64) : -sea_random_bits(64)));
        __int128 exact = ((__int128)ticks - clock.zero_ticks) * 1000000000 / clock.ticks_per_second;
        int64_t ns = sea_etw_ns(&clock, ticks);
        bool is_far = SEA_MAX(exact, -exact) > SEA_MAX_TIME - 1000000000;
        if (ns != exact && !(is_far && ns == (exact < 0 ? -SEA_MAX_TIME : SEA_MAX_TIME)))
            ck_abort_msg("trial %d", trial);
    }
}
END_TEST

static void count_item(void *context, int64_t ts, const struct sea_etw_item *item)
{
    (void)ts;
    ++*(int *)context;
    for (size_t i = 0; i < item->field_count; i++)
        if (item->fields[i].value.type == SEA_TEXT)
            ck_assert_int_eq(item->fields[i].value.text[item->fields[i].value.bytes], 0);
}

START_TEST(any_schema_with_any_payload_gives_one_event)
{
    int told = 0, decoded = 0;
    const struct sea_etw_sink sink = { .item = count_item };
    struct sea_etw_decoder *decoder = sea_etw_decoder_new((struct sea_etw_clock){ 1 }, &sink, &told);
    for (int trial = 1; trial <= 20000; trial++) {
        size_t fields = sea_random_below(6), schema_size = 5 + 4 * fields, payload_size = sea_random_below(80);
        uint8_t *schema = random_bytes(schema_size), *payload = random_bytes(payload_size);
        memcpy(schema, (uint8_t[]){ (uint8_t)schema_size, 0, 0, 'e', 0 }, 5);
        for (uint8_t *field = schema + 5; field < schema + schema_size; field += 4)
            memcpy(field, (uint8_t[]){ 'f', 0, (uint8_t)(0x80 | sea_random_below(2) << 6 | sea_random_below(27)) }, 3);
        decoded += sea_etw_decode(decoder, &(struct sea_etw_event){ .pointer_bytes = 8,
                                                                    .payload = { payload, payload_size },
                                                                    .schema = { schema, schema_size } });
        ck_assert_int_eq(told, trial);
        free(schema);
        free(payload);
    }
    ck_assert(decoded > 5000 && decoded < 19000);
    sea_etw_decoder_free(decoder);
}
END_TEST

START_TEST(a_record_of_any_bytes_stays_within_them)
{
    int accepted = 0;
    for (int trial = 0; trial < 50000; trial++) {
        size_t size = 8 + sea_random_below(200);
        uint8_t *bytes = random_bytes(size), claimed = (uint8_t)sea_random_below(220);
        memcpy(bytes, (uint8_t[]){ claimed, 0, (uint8_t)sea_random_below(24), trial % 8 ? 0xc0 : 0x90, claimed, 0 }, 6);
        struct sea_etw_event event;
        size_t taken = sea_etw_read_record((struct sea_bytes){ bytes, size }, 0, &event);
        ck_assert(!taken || (taken <= size && event.payload.at + event.payload.size == bytes + taken));
        accepted += taken > 0;
        free(bytes);
    }
    ck_assert_int_gt(accepted, 5000);
}
END_TEST

SEA_TEST_MAIN(the_examples_of_ms_xca_unpack, a_match_may_have_a_32_bit_length_but_not_begin_before_the_start,
              less_room_or_less_input_gives_the_front_of_the_same_bytes, ticks_become_nanoseconds_exactly_at_any_rate,
              any_schema_with_any_payload_gives_one_event, a_record_of_any_bytes_stays_within_them)
