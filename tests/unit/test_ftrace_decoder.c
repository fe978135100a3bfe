/* Records of kernels that the machine may not have. */
#include "base/memory.h"
#include "formats/ftrace/linux/decoder.h"
#include "formats/ftrace/print_format.h"
#include "storage/read/reader.h"
#include "tests/unit/suite.h"

#include <unistd.h>

#define LAYOUT(name, id, fields) \
    "name: " name "\nID: " id "\nformat:\n" \
    "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n" \
    "\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n" \
    "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n" fields "\nprint fmt: \"\"\n"
#define FIELD(declaration, offset, size) "\tfield:" declaration ";\toffset:" offset ";\tsize:" size ";\tsigned:0;\n"

static struct sea_thread_registry registry;
static struct sea_tasks tasks = { &registry };
static struct sea_decoder *decoder;
static char *session_path;

/* Every layout here has two words and a text. */
struct record {
    uint32_t type, pid;
    uint64_t words[2];
    uint16_t text_offset, text_bytes;
    char text[12];
};

static void begin(void)
{
    session_path = sea_asprintf("decoder-%d.seadb", getpid());
    registry = (struct sea_thread_registry){ 0 };
    ck_assert_int_eq(sea_writer_create(session_path, SEA_SMALL_PAGES, &registry.writer, &(struct sea_error){ 0 }), 0);
    sea_writer_start(registry.writer, "test", 0);
    sea_registry_kernel(&registry);
    decoder = sea_decoder_new(&tasks, 0);
}

static void learn(const char *name, const char *layout, bool is_stored)
{
    ck_assert_int_eq(sea_decoder_learn(decoder, name, layout, is_stored, &(struct sea_error){ 0 }), 0);
}

static void give(uint32_t type, uint64_t first, uint64_t second, const char *text)
{
    struct record record = { type, 0, { first, second }, offsetof(struct record, text), sizeof(record.text) };
    snprintf(record.text, sizeof(record.text), "%s", text ? text : "");
    ck_assert(sea_decoder_take(
        decoder, &(struct sea_raw_record){ 1, (const uint8_t *)&record,
                                           text ? sizeof(record) : offsetof(struct record, text_offset) }));
}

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

static void end_with(const char *arguments)
{
    sea_decoder_free(decoder);
    sea_registry_close_kernel(&registry, 2);
    sea_writer_end(registry.writer, "done");
    sea_writer_commit(registry.writer, 2);
    ck_assert_int_eq(sea_writer_close(registry.writer, &(struct sea_error){ 0 }), 0);
    char *found = arguments_in(session_path);
    unlink(session_path);
    ck_assert_str_eq(found, arguments);
    sqlite3_free(found);
    free(session_path);
}

START_TEST(a_path_from_linux_6_19_is_kept)
{
    begin();
    learn("syscalls:sys_enter_openat",
          LAYOUT("sys_enter_openat", "7",
                 FIELD("int __syscall_nr", "8", "4") FIELD("const char * filename", "16", "8")
                     FIELD("__data_loc char[] __filename_val", "24", "4")),
          true);
    ck_assert(!sea_decoder_wants_paths(decoder));
    give(7, 257, 0x1000, "/etc/hosts");
    give(7, 257, 0x1000, NULL);
    end_with(" filename filename_val=/etc/hosts filename");
}
END_TEST

START_TEST(a_probes_path_goes_to_the_argument_with_its_pointer)
{
    enum { RENAME = 7, PROBE };
    begin();
    learn("syscalls:sys_enter_rename",
          LAYOUT("sys_enter_rename", "7",
                 FIELD("const char * oldname", "8", "8") FIELD("const char * newname", "16", "8")),
          true);
    ck_assert(sea_decoder_wants_paths(decoder));
    learn(SEA_PATH_EVENT,
          LAYOUT("path", "8", FIELD("u64 pointer", "16", "8") FIELD("__data_loc char[] path", "24", "4")), false);
    give(PROBE, 0, 0x1000, "too early");
    give(RENAME, 0x1000, 0x2000, NULL);
    give(PROBE, 0, 0x3000, "another's");
    sea_writer_commit(registry.writer, 1);
    give(PROBE, 0, 0x2000, "new");
    give(PROBE, 0, 0x1000, "old");
    give(PROBE, 0, 0x1000, "again");
    give(RENAME, 0x1000, 0x2000, NULL);
    sea_decoder_forget_paths(decoder);
    give(PROBE, 0, 0x1000, "after loss");
    end_with(" oldname newname newname_val=new oldname_val=old oldname newname");
}
END_TEST

START_TEST(only_fields_printed_as_functions_are_named)
{
    const char *text =
        "\nprint fmt: \"100%% \\\"%.*s\\\", %s %p %pS, %lu %ps%\", REC->length, REC->text, "
        "__print_flags(REC->flags, \",\", { 1, \")\" }), REC->work, (void *)REC->site, REC->ip, REC->ip_2\n";
    ck_assert(sea_prints_as_function(text, "site") && sea_prints_as_function(text, "ip_2"));
    for (const char *const *field = (const char *const[]){ "length", "text", "flags", "work", "ip", NULL }; *field;
         field++)
        ck_assert_msg(!sea_prints_as_function(text, *field), "%s", *field);
}
END_TEST

SEA_TEST_MAIN(only_fields_printed_as_functions_are_named, a_path_from_linux_6_19_is_kept,
              a_probes_path_goes_to_the_argument_with_its_pointer)
