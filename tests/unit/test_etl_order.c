#include "base/memory.h"
#include "formats/import/etl/order.h"
#include "storage/format/model.h"
#include "tests/unit/suite.h"

enum { RECORDS = 20000, CPUS = 5, LONGEST = 3000 };

static struct sea_etl_record given[RECORDS];

/* Mostly a little later on the same CPU, and now and then anything else. */
static void make_up(size_t index, int64_t clocks[CPUS])
{
    static size_t cpu;
    cpu = sea_random_below(40) ? cpu : sea_random_below(CPUS);
    clocks[cpu] += sea_random_below(3) + (sea_random_below(3000) ? 0 : INT64_C(1) << 32);
    int64_t ticks = clocks[cpu] - (sea_random_below(10) ? 0 : sea_random_below(50));
    size_t size = sizeof(index) + sea_random_below(sea_random_below(30) ? 40 : LONGEST);
    given[index] = (struct sea_etl_record){ ticks, (uint16_t)(SEA_MAX_CPUS - 1 - cpu), { NULL, size } };
}

START_TEST(each_record_comes_back_whole_by_its_time_and_then_as_it_came)
{
    struct sea_etl_order *order = sea_etl_order_new("/tmp/seatrace", 100000);
    int64_t clocks[CPUS] = { 0 };
    for (size_t index = 0; index < RECORDS; index++) {
        uint8_t bytes[sizeof(index) + LONGEST];
        make_up(index, clocks);
        memset(bytes, (uint8_t)index, given[index].bytes.size);
        memcpy(bytes, &index, sizeof(index));
        sea_etl_order_add(order, &(struct sea_etl_record){
                                     given[index].ticks, given[index].cpu, { bytes, given[index].bytes.size } });
    }
    size_t count = 0, faults = 0;
    struct sea_etl_record record;
    for (size_t index, last = 0; sea_etl_order_next(order, &record); last = index, count++) {
        memcpy(&index, record.bytes.at, sizeof(index));
        const struct sea_etl_record *it = &given[index];
        faults += record.ticks != it->ticks || record.cpu != it->cpu || record.bytes.size != it->bytes.size;
        faults += count && (it->ticks != given[last].ticks ? it->ticks < given[last].ticks : index <= last);
        for (size_t i = sizeof(index); i < record.bytes.size; i++)
            faults += record.bytes.at[i] != (uint8_t)index;
    }
    ck_assert_uint_eq(faults, 0);
    ck_assert_uint_eq(count, RECORDS);
    sea_etl_order_free(order);
}
END_TEST

SEA_TEST_MAIN(each_record_comes_back_whole_by_its_time_and_then_as_it_came)
