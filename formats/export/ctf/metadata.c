/* The description of a CTF export, in CTF 1.8's own language. */
#include "formats/export/ctf/private.h"

#include "base/units.h"

#include <inttypes.h>

#define INTEGER(name, bits, is_signed, more) \
    "typealias integer { size = " #bits "; align = 8; signed = " #is_signed "; " more "} := " name ";\n"
#define ON_THE_CLOCK "map = clock.monotonic.value; "

static const char *const numbers[] = {
    INTEGER("u8", 8, false, ""),
    INTEGER("u32", 32, false, ""),
    INTEGER("i32", 32, true, ""),
    INTEGER("u64", 64, false, ""),
    INTEGER("i64", 64, true, ""),
    INTEGER("address", 64, false, "base = 16; "),
    "typealias floating_point { exp_dig = 11; mant_dig = 53; align = 8; } := f64;\n",
};

static const char *const after_the_clock[] = {
    INTEGER("short_time", 32, false, ON_THE_CLOCK),
    INTEGER("long_time", 64, false, ON_THE_CLOCK),
    "enum incomplete : u8 { no = 0, begin = 1, end = 2, both = 3 };\n",
    "enum value_type : u8 { integer_value = 1, unsigned_value = 2, real_value = 3, text_value = 4 };\n",
    ("struct arg { string _key; enum value_type type; variant <type> { i64 integer_value; u64 unsigned_value;"
     " f64 real_value; string text_value; } _value; };\n"),
};

static void put_setting(char **out, const char *name, const char *value)
{
    char *escaped = NULL;
    sea_append_escaped(&escaped, value, "\"");
    sea_append_format(out, "    %s = \"", name);
    SEA_EACH(letter, escaped)
        sea_append(out, *letter == '\\' ? "\\\\" : letter, *letter == '\\' ? 2 : 1);
    sea_append_text(out, "\";\n");
    arrfree(escaped);
}

void sea_ctf_metadata(char **out, const struct sea_export *job, int64_t wall_ns, bool has_kernel)
{
    const struct sea_summary *summary = sea_reader_summary(job->reader);
    sea_append_text(out, "/* CTF 1.8 */\n");
    for (size_t i = 0; i < SEA_COUNT(numbers); i++)
        sea_append_text(out, numbers[i]);
    sea_append_format(out,
                      "trace {\n    major = 1;\n    minor = 8;\n    byte_order = %s;\n"
                      "    packet.header := struct { u32 magic; u32 stream_id; u64 stream_instance_id; };\n};\nenv {\n",
                      __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? "be" : "le");
    put_setting(out, "tracer_name", "seatrace");
    put_setting(out, "trace_name", summary->name);
    if (*summary->host)
        put_setting(out, "hostname", summary->host);
    if (has_kernel)
        put_setting(out, "domain", "kernel");
    int64_t fraction = (wall_ns % SEA_NS_PER_SECOND + SEA_NS_PER_SECOND) % SEA_NS_PER_SECOND;
    sea_append_format(out,
                      "};\nclock {\n    name = monotonic;\n    freq = 1000000000;\n    absolute = true;\n"
                      "    offset_s = %" PRId64 ";\n    offset = %" PRId64 ";\n};\n",
                      wall_ns / SEA_NS_PER_SECOND - (wall_ns % SEA_NS_PER_SECOND < 0), fraction);
    for (size_t i = 0; i < SEA_COUNT(after_the_clock); i++)
        sea_append_text(out, after_the_clock[i]);
    for (int id = SEA_CTF_PROGRAMS; id <= SEA_CTF_CPU; id++)
        sea_append_format(out,
                          "stream {\n    id = %d;\n    packet.context := struct { long_time timestamp_begin;"
                          " long_time timestamp_end; u64 content_size; u64 packet_size;%s };\n"
                          "    event.header := struct { u8 id; short_time timestamp; };\n"
                          "    event.context := struct { i32 _pid; i32 _tid; };\n};\n",
                          id, id == SEA_CTF_CPU ? " u32 cpu_id;" : "");
#define AS_CLASS(id, stream, name, fields) { SEA_CTF_##stream, name, fields },
    static const struct {
        int stream;
        const char *name, *fields;
    } classes[] = { SEA_CTF_EVENTS(AS_CLASS) };
    for (size_t id = 0; id < SEA_COUNT(classes); id++)
        sea_append_format(
            out, "event {\n    name = \"%s\";\n    id = %zu;\n    stream_id = %d;\n    fields := struct { %s };\n};\n",
            classes[id].name, id, classes[id].stream, classes[id].fields);
}
