/* pprof's profile.proto, with a sample for each path. A frame is a location and a function with the frame's number. */
#include "analysis/profile/profile.h"
#include "formats/export/protobuf.h"
#include "formats/export/stacks/flame.h"

enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_TIME = 9,
    PROFILE_DURATION = 10,
    PROFILE_DEFAULT_TYPE = 14,
};
enum { TYPE_NAME = 1, TYPE_UNIT = 2, SAMPLE_LOCATION = 1, SAMPLE_VALUE = 2 };
enum { LOCATION_ID = 1, LOCATION_LINE = 4, LINE_FUNCTION = 1, LINE_NUMBER = 2 };
enum { FUNCTION_ID = 1, FUNCTION_NAME = 2, FUNCTION_FILE = 4 };

/* Returns its index in the table of strings. */
static int64_t put_string(char **out, int64_t *strings, const char *text)
{
    sea_pb_string(out, PROFILE_STRING, text);
    return (*strings)++;
}

/* The weights of samples come last, and only for a session that has some. */
static size_t weight_count(const struct sea_export *job)
{
    bool has_samples = sea_chosen_weight(job) >= SEA_WEIGHT_CPU || sea_has_measure(job->reader, SEA_MEASURE_CPU) ||
                       sea_has_measure(job->reader, SEA_MEASURE_BLOCKED);
    return has_samples ? SEA_WEIGHT_COUNT : SEA_WEIGHT_SAMPLES;
}

static void put_sample_types(const struct sea_export *job, char **out, int64_t *strings, size_t weights)
{
    static const char *const types[SEA_WEIGHT_COUNT][2] = {
        { "slices", "count" },  { "time", "nanoseconds" }, { "alloc_objects", "count" }, { "alloc_space", "bytes" },
        { "samples", "count" }, { "cpu", "nanoseconds" },  { "blocked", "nanoseconds" },
    };
    for (size_t i = 0; i < weights; i++) {
        int64_t name = put_string(out, strings, types[i][0]), unit = put_string(out, strings, types[i][1]);
        size_t type = sea_pb_open(out, PROFILE_SAMPLE_TYPE);
        sea_pb_int(out, TYPE_NAME, name);
        sea_pb_int(out, TYPE_UNIT, unit);
        sea_pb_close(out, type);
        if (i == sea_chosen_weight(job))
            sea_pb_int(out, PROFILE_DEFAULT_TYPE, name);
    }
}

static void put_frame(char **out, int64_t *strings, const struct sea_flame_frame *frame)
{
    int64_t name = put_string(out, strings, frame->name),
            file = frame->file ? put_string(out, strings, frame->file) : 0;
    size_t function = sea_pb_open(out, PROFILE_FUNCTION);
    sea_pb_int(out, FUNCTION_ID, frame->number);
    sea_pb_int(out, FUNCTION_NAME, name);
    sea_pb_int(out, FUNCTION_FILE, file);
    sea_pb_close(out, function);

    size_t location = sea_pb_open(out, PROFILE_LOCATION);
    sea_pb_int(out, LOCATION_ID, frame->number);
    size_t line = sea_pb_open(out, LOCATION_LINE);
    sea_pb_int(out, LINE_FUNCTION, frame->number);
    sea_pb_int(out, LINE_NUMBER, frame->line);
    sea_pb_close(out, line);
    sea_pb_close(out, location);
}

static void put_profile(const struct sea_export *job, char **out, const struct sea_flame *flame)
{
    const struct sea_summary *summary = sea_reader_summary(job->reader);
    int64_t strings = 0, from = SEA_MAX(summary->start_ts, job->window.from),
            to = SEA_MIN(summary->end_ts, job->window.to);
    put_string(out, &strings, "");
    size_t weights = weight_count(job);
    put_sample_types(job, out, &strings, weights);
    sea_pb_int(out, PROFILE_TIME, sea_export_wall_ns(job, from));
    sea_pb_int(out, PROFILE_DURATION, SEA_MAX(to - from, 0));
    for (const struct sea_flame_frame *frame = sea_map_first(&flame->frames); frame; frame = sea_map_next(frame)) {
        put_frame(out, &strings, frame);
        sea_export_flush(job, out);
    }
    for (const struct sea_flame_node *node = sea_map_first(&flame->nodes); node; node = sea_map_next(node)) {
        if (memcmp(node->weights, (int64_t[SEA_WEIGHT_COUNT]){ 0 }, sizeof(node->weights)) == 0)
            continue;
        size_t sample = sea_pb_open(out, PROFILE_SAMPLE);
        for (const struct sea_flame_node *each = node; each; each = each->parent)
            sea_pb_int(out, SAMPLE_LOCATION, each->frame->number);
        for (size_t i = 0; i < weights; i++)
            sea_pb_int(out, SAMPLE_VALUE, node->weights[i]);
        sea_pb_close(out, sample);
        sea_export_flush(job, out);
    }
}

static int write_pprof(const struct sea_export *job, struct sea_error *error)
{
    return sea_export_flame(job, true, put_profile, error);
}

const struct sea_format sea_format_pprof = { .name = "pprof",
                                             .extension = ".pprof",
                                             .help = "time, samples and allocations, for go tool pprof",
                                             .write = write_pprof,
                                             .holds = SEA_TYPE_BIT(SEA_SLICE),
                                             .options = { &sea_allocations_option, &sea_cpu_option,
                                                          &sea_blocked_option },
                                             .takes_statistics = true };
