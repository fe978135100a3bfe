/* Records of kernels that the machine may not have. */
#include "base/memory.h"
#include "formats/ftrace/linux/decoder.h"
#include "storage/read/reader.h"
#include "tests/unit/suite.h"

#include <unistd.h>

static const char openat_of_linux_6_19[] =
    "name: sys_enter_openat\nID: 7\nformat:\n"
    "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
    "\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
    "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
    "\tfield:int __syscall_nr;\toffset:8;\tsize:4;\tsigned:1;\n"
    "\tfield:const char * filename;\toffset:16;\tsize:8;\tsigned:0;\n"
    "\tfield:__data_loc char[] __filename_val;\toffset:24;\tsize:4;\tsigned:0;\n\n"
    "print fmt: \"\"\n";

/* Each argument of the session as KEY=TEXT, or as KEY for a number. */
static char *arguments_in(const char *path)
{
    struct sea_error error;
    struct sea_reader *reader;
    const struct sea_batch *batch;
    sqlite3_str *found = sqlite3_str_new(NULL);
    ck_assert_int_eq(sea_reader_open(path, &reader, &error), 0);
    struct sea_scan *scan = sea_scan_start(reader, SEA_ALL_TIME, SEA_KERNEL_TYPES);
    while (sea_scan_next(scan, &batch, &error) > 0) {
        SEA_EACH(argument, batch->annotations) {
            sqlite3_str_appendf(found, " %s", sea_reader_label(reader, argument->label)->name);
            if (argument->value.type == SEA_TEXT)
                sqlite3_str_appendf(found, "=%.*s", (int)argument->value.bytes, argument->value.text);
        }
    }
    sea_scan_end(scan);
    sea_reader_close(reader);
    return sqlite3_str_finish(found);
}

START_TEST(a_system_calls_path_is_kept)
{
    static struct sea_thread_registry registry;
    struct sea_error error;
    char *path = sea_asprintf("decoder-%d.seadb", getpid());
    ck_assert_int_eq(sea_writer_create(path, &registry.writer, &error), 0);
    sea_writer_start(registry.writer, "test", 0);
    sea_registry_kernel(&registry);
    struct sea_tasks tasks = { &registry };
    struct sea_decoder *decoder = sea_decoder_new(&tasks, 0);
    ck_assert_int_eq(sea_decoder_learn(decoder, "syscalls:sys_enter_openat", openat_of_linux_6_19, true, &error), 0);
    const struct {
        uint32_t type, pid;
        uint64_t number, pointer;
        uint16_t text_offset, text_bytes;
        char text[12];
    } call = { 7, 0, 257, 0x1000, 28, sizeof("/etc/hosts"), "/etc/hosts" };
    struct sea_raw_record record = { .ts = 1, .data = (const uint8_t *)&call, .bytes = sizeof(call) };
    ck_assert(sea_decoder_take(decoder, &record));
    record.bytes = 24; /* without the text and its place */
    ck_assert(sea_decoder_take(decoder, &record));
    sea_decoder_free(decoder);
    sea_registry_close_kernel(&registry, 2);
    sea_writer_end(registry.writer, "done");
    sea_writer_commit(registry.writer, 2);
    ck_assert_int_eq(sea_writer_close(registry.writer, &error), 0);

    char *found = arguments_in(path);
    unlink(path);
    ck_assert_str_eq(found, " filename filename_val=/etc/hosts filename");
    sqlite3_free(found);
    free(path);
}
END_TEST

SEA_TEST_MAIN(a_system_calls_path_is_kept)
