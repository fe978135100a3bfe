#include "tests/unit/suite.h"

#include "proto/record.h"

static struct sea_id random_id(void)
{
    return (struct sea_id){ sea_random(), sea_random(), sea_random() };
}

static struct sea_record random_record(const uint8_t *data)
{
    uint32_t fields = sea_random_below(2 * SEA_FIELD_NAME);
    return (struct sea_record){
        .kind = sea_random_below(64),
        .variant = sea_random_below(256),
        .fields = fields,
        .track = fields & SEA_FIELD_PLACE ? (uint32_t)sea_random() : 0,
        .stack = fields & SEA_FIELD_PLACE ? (uint32_t)sea_random() : 0,
        .data_bytes = fields & SEA_FIELD_DATA ? (uint32_t)sea_random_bits(13) : 0,
        .name_bytes = fields & SEA_FIELD_NAME ? (uint32_t)sea_random_bits(12) + 1 : 0,
        .label = sea_random(),
        .at = fields & SEA_FIELD_AT ? sea_random() : 0,
        .value = fields & SEA_FIELD_VALUE ? sea_random() : 0,
        .id = fields & SEA_FIELD_ID ? random_id() : (struct sea_id){ 0 },
        .other = fields & SEA_FIELD_OTHER ? random_id() : (struct sea_id){ 0 },
        .data = data,
        .name = (const char *)data + 1,
    };
}

START_TEST(a_record_decodes_to_itself_and_a_cut_one_is_refused)
{
    static uint8_t data[SEA_MAX_TEXT_BYTES];
    for (size_t i = 0; i < sizeof(data); i++)
        data[i] = (uint8_t)sea_random();
    for (int round = 0; round < 5000; round++) {
        uint64_t words[SEA_BLOCK_WORDS], delta = sea_random_bits(30);
        struct sea_record record = random_record(data), decoded;
        uint32_t count = (uint32_t)(sea_record_encode(words, &record, delta) - words);
        ck_assert_uint_eq(sea_record_decode(words, count - 1, &decoded), 0);
        ck_assert_uint_eq(sea_record_decode(words, count, &decoded), count);
        ck_assert_uint_eq(words[0] >> SEA_DELTA_SHIFT, delta);
        ck_assert_mem_eq(&decoded, &record, offsetof(struct sea_record, data));
        ck_assert(!record.data_bytes || memcmp(decoded.data, data, record.data_bytes) == 0);
        ck_assert(!record.name_bytes || (memcmp(decoded.name, record.name, record.name_bytes - 1) == 0 &&
                                         !decoded.name[record.name_bytes - 1]));
    }
}
END_TEST

START_TEST(a_label_keeps_its_domain_and_name)
{
    for (int round = 0; round < 5000; round++) {
        uint32_t domain = (uint32_t)sea_random_bits(22), name = (uint32_t)sea_random_bits(32);
        uint64_t label = sea_label(domain, name);
        ck_assert(sea_label_domain(label) == domain && sea_label_name(label) == name);
        ck_assert(sea_is_spelled(label) == (name >= SEA_MAX_NAMES) && !sea_label_site_kind(label));
        ck_assert(sea_label_is_short_in(label, domain) == (domain < SEA_SHORT_DOMAINS && name < SEA_MAX_NAMES));
        if (!sea_label_is_short_in(label, domain))
            continue;
        uint64_t word = sea_short_record(SEA_TAG_END, label, SEA_MAX_DELTA);
        ck_assert(sea_short_domain(word) == domain && sea_short_name(word) == name &&
                  (word & SEA_TAG_MASK) == SEA_TAG_END);
    }
}
END_TEST

SEA_TEST_MAIN(a_record_decodes_to_itself_and_a_cut_one_is_refused, a_label_keeps_its_domain_and_name)
