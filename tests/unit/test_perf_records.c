#include "formats/perf/jit_map.h"
#include "formats/perf/linux/processes.h"
#include "tests/unit/suite.h"

#include <stdio.h>

enum { PAGES = 64, PAGE = 4096 };

static uint32_t file_of_inode[1000];

static void add_file(void *context, uint32_t file, int32_t pid, const struct sea_perf_mapping *mapping)
{
    (void)context, (void)pid;
    file_of_inode[mapping->inode] = file;
}

static int open_nothing(void *context, uint32_t file)
{
    (void)context, (void)file;
    return -1;
}

static void remove_file(void *count, uint32_t file)
{
    (void)file;
    ++*(int *)count;
}

static const struct sea_process_hooks hooks = { add_file, open_nothing, remove_file };

static struct sea_code_frame frame_at(struct sea_processes *processes, int32_t pid, uint64_t address)
{
    struct sea_code_frame frame;
    sea_processes_unwind(processes, pid, &(struct sea_thread_state){ EM_X86_64, address }, &frame, 1, &(bool){ 0 });
    return frame;
}

START_TEST(a_mapping_replaces_what_it_overlaps_and_a_child_keeps_its_own)
{
    int removed = 0;
    struct sea_processes processes = { &hooks, &removed };
    struct sea_code_frame model[PAGES] = { 0 }, at_fork[PAGES];
    for (uint64_t inode = 1; inode < 1000; inode++) {
        uint64_t first = sea_random_below(PAGES), end = first + 1 + sea_random_bits(6) % (PAGES - first);
        sea_processes_map(&processes, 1,
                          &(struct sea_perf_mapping){ first * PAGE, end * PAGE, 7 * PAGE, 1, inode, "/a" });
        for (uint64_t page = first; page < end; page++)
            model[page] = (struct sea_code_frame){ (7 + page - first) * PAGE, file_of_inode[inode] };
        if (inode == 500) {
            sea_processes_fork(&processes, 1, 2);
            memcpy(at_fork, model, sizeof(model));
        }
        for (uint64_t page = 0; page < PAGES; page++) {
            struct sea_code_frame found = frame_at(&processes, 1, page * PAGE);
            ck_assert(found.file == model[page].file && (!found.file || found.address == model[page].address));
        }
    }
    for (uint64_t page = 0; page < PAGES; page++)
        ck_assert_uint_eq(frame_at(&processes, 2, page * PAGE).file, at_fork[page].file);

    sea_processes_forget(&processes, 1);
    sea_processes_forget(&processes, 2);
    sea_processes_sweep(&processes);
    ck_assert_int_eq(removed, 0);
    sea_processes_sweep(&processes);
    ck_assert_int_eq(removed, 999);
    sea_processes_release(&processes);
}
END_TEST

/* Each record has a block of its own size, so that a sanitizer sees any read past it. */
START_TEST(a_record_that_parses_points_only_into_itself)
{
    int samples = 0;
    for (int round = 0; round < 100000; round++) {
        size_t count = 1 + sea_random_below(40);
        uint64_t *words = malloc(count * sizeof(*words));
        for (size_t i = 0; i < count; i++)
            words[i] = sea_random_bits(sea_random_below(8) ? 5 : 64);
        struct perf_event_header header = { sea_random_below(16), 0, (uint16_t)(count * sizeof(*words)) };
        memcpy(words, &header, sizeof(header));
        struct sea_perf_layout layout = { sea_random() & ~(uint64_t)(PERF_SAMPLE_READ | PERF_SAMPLE_BRANCH_STACK),
                                          sea_random_bits(40), round % 2 ? EM_X86_64 : EM_AARCH64 };
        struct sea_perf_record record;
        struct sea_thread_state state;
        bool is_sound = sea_perf_parse(&layout, (const struct perf_event_header *)words, &record);
        if (is_sound && record.type == PERF_RECORD_MMAP2)
            ck_assert(record.mapping.path + strlen(record.mapping.path) < (char *)(words + count));
        if (is_sound && record.type == PERF_RECORD_SAMPLE && sea_perf_thread_state(&layout, &record, &state)) {
            ck_assert(record.sample.chain + record.sample.chain_length <= words + count);
            ck_assert(state.stack + state.stack_bytes <= (uint8_t *)(words + count));
            samples++;
        }
        free(words);
    }
    ck_assert_int_gt(samples, 100);
}
END_TEST

static const char *name_at(const struct sea_jit_map *map, uint64_t address, int64_t ts)
{
    const struct sea_jit_function *function = sea_jit_map_find(map, address, ts);
    return function ? function->name : "";
}

START_TEST(a_perf_map_names_the_code_of_each_time)
{
    static const char first[] =
        "1ff0 20 old one\r\nnonsense\n\nffffffffffffffff 10 wraps\n0 ffffffffffff huge\n3000 1 par";
    static const char second[] = "0x0000000000002000 0x8 new\n";
    struct sea_jit_map map = { 0 };
    ck_assert_str_eq(first + sea_jit_map_parse(&map, first, strlen(first), 10), "3000 1 par");
    sea_jit_map_parse(&map, second, strlen(second), 20);
    ck_assert_str_eq(name_at(&map, 0x2004, 5), "old one");
    ck_assert_str_eq(name_at(&map, 0x2004, 19), "old one");
    ck_assert_str_eq(name_at(&map, 0x2004, 20), "new");
    ck_assert_str_eq(name_at(&map, 0x200f, 20), "old one");
    ck_assert_str_eq(name_at(&map, 0x2010, 20), "");
    ck_assert_uint_eq(map.refused, 1);
    sea_jit_map_release(&map);
}
END_TEST

SEA_TEST_MAIN(a_mapping_replaces_what_it_overlaps_and_a_child_keeps_its_own,
              a_record_that_parses_points_only_into_itself, a_perf_map_names_the_code_of_each_time)
