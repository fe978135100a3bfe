/* The settings file, and the table of session options behind it. */
#include "tests/unit/suite.h"

#include "base/memory.h"
#include "daemon/server/config.h"
#include "options/session.h"

#include <uchar.h>
#include <unistd.h>

static struct sea_config config;
static struct sea_error error;

static int load_bytes(const void *bytes, size_t size)
{
    char path[] = "/tmp/seatrace-config-XXXXXX";
    int fd = mkstemp(path);
    ck_assert_int_eq(write(fd, bytes, size), size);
    close(fd);
    int rc = sea_config_load(&config, path, 0, &error);
    unlink(path);
    return rc;
}

/* NULL if the lines are refused. */
static Sea__Ctl__Start *session_with(const char *lines)
{
    char *text = sea_asprintf("[session a]\n%s", lines);
    int rc = load_bytes(text, strlen(text));
    free(text);
    return rc < 0 ? NULL : config.boot_sessions;
}

START_TEST(quotes_keep_what_would_be_a_comment_or_a_space)
{
    static const char *const cases[][2] = {
        { "domain = \"a #b\"", "a #b" },
        { "domain = ' a ;b ' # it's", " a ;b " },
        { "domain = a #b", "a" },
        { "domain = a#b", "a#b" },
        { "domain=#b", "#b" },
        { "domain = \"a\"b\" ; \"c\"", "a\"b" },
        { "domain = \"\"", "" },
        { "domain = a,b", "a,b" },
        { "domain =\u00a0\"a\u00a0b\"\u00a0", "a\u00a0b" },
    };
    for (size_t i = 0; i < SEA_COUNT(cases); i++) {
        const Sea__Ctl__Start *session = session_with(cases[i][0]);
        ck_assert_msg(session && session->n_domains == 1, "%s", cases[i][0]);
        ck_assert_str_eq(session->domains[0], cases[i][1]);
    }
}
END_TEST

START_TEST(lists_are_split_as_on_the_command_line)
{
    const Sea__Ctl__Start *session = session_with("etw-provider = A, B C\nkernel = irq, mm block\nkernel = no");
    ck_assert(session && session->n_etw_providers == 2 && session->n_kernel == 3);
    ck_assert_str_eq(session->etw_providers[1], "B C");
    ck_assert_str_eq(session->kernel[2], "block");
    ck_assert(!session_with("kernel = ,") && strstr(error.text, ":2: kernel names nothing"));
}
END_TEST

START_TEST(utf16_reads_like_utf8_in_either_byte_order)
{
    char16_t text[] = u"\ufeff[buffers]\r\nsize = 16\u00a0MiB\r\n[session a]\r\ndomain = \u00fc\U0001f600\r\n";
    for (int order = 0; order < 2; order++) {
        ck_assert_msg(load_bytes(text, sizeof(text) - sizeof(*text)) == 0, "%s", error.text);
        ck_assert_uint_eq(config.buffer_bytes, 16 << 20);
        ck_assert_str_eq(config.boot_sessions->domains[0], "\u00fc\U0001f600");
        for (size_t i = 0; i < SEA_COUNT(text); i++)
            text[i] = __builtin_bswap16(text[i]);
    }
    const char32_t wider[] = U"\ufeff[buffers]";
    ck_assert(load_bytes(wider, sizeof(wider) - sizeof(*wider)) < 0 && strstr(error.text, "save it as UTF-8"));
}
END_TEST

START_TEST(a_wrong_file_leaves_the_settings_as_they_were)
{
    ck_assert(session_with("max-depth = 3\n[session b]\nmax-depth = 4\n[quotas]\nsessions = 2"));
    ck_assert(!session_with("domain = x\n[quotas]\nsessions = 5\n[session b]\n[quotas]\nsessions = 6"));
    ck_assert(strstr(error.text, ":7: sessions is set on line 4 too"));
    ck_assert(config.user_sessions == 2 && config.boot_sessions[1].max_depth == 4);
}
END_TEST

/* A row with the wrong type or offset would set another field, or only a part of its own. */
START_TEST(each_row_matches_its_field_in_the_request)
{
    static const ProtobufCType types[] = {
        [SEA_OPTION_COUNT] = PROTOBUF_C_TYPE_UINT32,  [SEA_OPTION_COUNT_64] = PROTOBUF_C_TYPE_UINT64,
        [SEA_OPTION_SIZE] = PROTOBUF_C_TYPE_UINT64,   [SEA_OPTION_DURATION] = PROTOBUF_C_TYPE_UINT64,
        [SEA_OPTION_RATE] = PROTOBUF_C_TYPE_UINT32,   [SEA_OPTION_SWITCH] = PROTOBUF_C_TYPE_BOOL,
        [SEA_OPTION_OVERFLOW] = PROTOBUF_C_TYPE_BOOL, [SEA_OPTION_EXTENT] = PROTOBUF_C_TYPE_UINT64,
        [SEA_OPTION_PIDS] = PROTOBUF_C_TYPE_INT32,    [SEA_OPTION_TEXTS] = PROTOBUF_C_TYPE_STRING,
    };
    for (const struct sea_option_spec *spec = sea_session_specs; spec->name; spec++) {
        const ProtobufCFieldDescriptor *field = sea__ctl__start__descriptor.fields;
        while (field->offset != spec->offset)
            field++;
        ck_assert_msg(field->type == types[spec->type], "%s", spec->name);
        ck_assert_msg((field->label == PROTOBUF_C_LABEL_REPEATED) == (spec->type >= SEA_OPTION_PIDS), "%s", spec->name);
        ck_assert_msg(!spec->only_on == !spec->elsewhere, "%s", spec->name);
        for (const struct sea_option_spec *earlier = sea_session_specs; earlier < spec; earlier++)
            ck_assert_msg(earlier->offset != spec->offset, "%s", spec->name);
    }
}
END_TEST

START_TEST(a_request_is_held_to_the_limits_of_the_text)
{
    Sea__Ctl__Start request = SEA__CTL__START__INIT;
    ck_assert_int_eq(sea_check_session_options(&request, &error), 0);
    request.buffer_bytes = 1;
    ck_assert(sea_check_session_options(&request, &error) < 0 && strstr(error.text, "--buffer-size must be at least"));
    request.buffer_bytes = 0;

    char *patterns[257];
    for (size_t i = 0; i < SEA_COUNT(patterns); i++)
        patterns[i] = "a";
    request.domains = request.without = patterns;
    request.n_domains = 256;
    ck_assert_int_eq(sea_check_session_options(&request, &error), 0);
    request.n_without = 1;
    ck_assert(sea_check_session_options(&request, &error) < 0 && strstr(error.text, "no group of events 'a'"));
    request.n_without = 0;
    request.n_domains++;
    ck_assert(sea_check_session_options(&request, &error) < 0 && strstr(error.text, "--domain takes at most 256"));
}
END_TEST

SEA_TEST_MAIN(quotes_keep_what_would_be_a_comment_or_a_space, lists_are_split_as_on_the_command_line,
              utf16_reads_like_utf8_in_either_byte_order, a_wrong_file_leaves_the_settings_as_they_were,
              each_row_matches_its_field_in_the_request, a_request_is_held_to_the_limits_of_the_text)
