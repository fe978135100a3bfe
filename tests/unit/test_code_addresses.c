/* A file's addresses give their frames, and hold their symbols only while they are in use. */
#include "tests/unit/suite.h"

#include "base/memory.h"
#include "daemon/symbols/linux/code_private.h"
#include "storage/policy/policy.h"
#include "storage/write/writer_private.h"

#include <fcntl.h>
#include <unistd.h>

enum { ADDRESSES = 600, ROUNDS = 20 };

static size_t frame_count(uint64_t offset)
{
    return 1 + offset % 3;
}

/* Each function is called OFFSET.DEPTH. */
static void answer_all(struct sea_code_file *file)
{
    SEA_EACH(offset, file->waiting) {
        char *answer = NULL;
        sea_append(&answer, offset, sizeof(*offset));
        for (size_t depth = 0; depth < frame_count(*offset); depth++) {
            char texts[32] = "";
            int length = snprintf(texts, sizeof(texts), "%d.%zu", (int)*offset, depth);
            sea_append(&answer, &(uint32_t){ 1 }, sizeof(uint32_t));
            sea_append(&answer, texts, (size_t)length + 2);
        }
        ck_assert(sea_code_address_name(file, *offset, answer, arrlenu(answer)));
        arrfree(answer);
    }
    if (file->waiting)
        sea_code_file_leave_queue(file);
}

static void check_frames(struct sea_code_file *file, uint64_t offset)
{
    uint32_t *stack = NULL;
    ck_assert(sea_code_address_ask(file, offset));
    sea_code_address_append(file, offset, &stack);
    ck_assert_uint_eq(arrlenu(stack), frame_count(offset));
    for (size_t depth = 0; depth < arrlenu(stack); depth++) {
        char name[32];
        snprintf(name, sizeof(name), "%d.%zu", (int)offset, depth);
        ck_assert_pstr_eq(sea_writer_symbol_name(file->symbols->writer, stack[depth], &(bool){ 0 }), name);
    }
    arrfree(stack);
}

START_TEST(a_sweep_keeps_the_addresses_that_were_used_and_no_others)
{
    char folder[] = "/tmp/sea-code-XXXXXX", *path = sea_asprintf("%s/ring.seadb", mkdtemp(folder));
    struct sea_error error;
    struct sea_symbols symbols = { 0 };
    ck_assert_int_eq(sea_writer_create(path, SEA_SMALL_PAGES, &symbols.writer, &error), 0);
    sea_writer_set_policy(symbols.writer, &(struct sea_storage_policy){ .ring_bytes = 1 << 20 }, 0);
    struct sea_code_file *file = sea_code_file_open(&symbols, open("/dev/null", O_RDONLY), "module", false);
    bool is_known[ADDRESSES] = { 0 };
    uint32_t *provisional = NULL;
    for (int round = 0; round < ROUNDS; round++) {
        size_t frames = 0;
        for (uint64_t offset = 0; offset < ADDRESSES; offset++) {
            bool was_known = is_known[offset];
            if (!(is_known[offset] = sea_random_below(2)))
                continue;
            ck_assert_int_eq(sea_code_address_ask(file, offset), was_known);
            frames += frame_count(offset);
            if (!sea_random_below(4)) /* as for a sample that cannot wait */
                sea_code_address_append(file, offset, &provisional);
        }
        answer_all(file);
        for (uint64_t offset = 0; offset < ADDRESSES; offset++)
            if (is_known[offset])
                check_frames(file, offset);
        sea_code_file_sweep(file);
        ck_assert_uint_eq(sea_map_count(&symbols.writer->symbols.held), frames);
    }
    sea_code_file_close(file);
    ck_assert_uint_eq(sea_map_count(&symbols.writer->symbols.held), 0);
    ck_assert_int_eq(sea_writer_close(symbols.writer, &error), 0);
    arrfree(provisional);
    unlink(path);
    rmdir(folder);
    free(path);
}
END_TEST

SEA_TEST_MAIN(a_sweep_keeps_the_addresses_that_were_used_and_no_others)
