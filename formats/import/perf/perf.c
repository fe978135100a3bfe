#include "formats/import/perf/perf.h"

void sea_perf_take_count(struct sea_perf_import *import, const struct sea_ftrace_line *line, uint64_t period,
                         uint32_t stack)
{
    struct sea_import_buffer *buffer = import->kernel.buffer;
    if (!import->sampled_event)
        import->sampled_event = sea_strdup(line->event);
    if (strcmp(line->event, import->sampled_event) != 0) {
        sea_buffer_arg(buffer, "period", 0, sea_int_or_null((int64_t)period));
        sea_ftrace_tracepoint(&import->kernel, line, "perf");
        return;
    }
    bool is_clock = sea_perf_is_clock(line->event);
    if (!import->has_samples && !is_clock && !strstr(line->event, "cycles"))
        sea_target_warn(buffer->target, "%s has samples of %s, so the shares in a report are of that and not of time",
                        buffer->target->source->path, line->event);
    import->has_samples = true;
    int64_t weight = (int64_t)SEA_MIN(period, (uint64_t)SEA_MAX_TIME);
    sea_buffer_sample(
        buffer, &(struct sea_buffered_sample){ sea_ftrace_owner(&import->kernel, line->tid, line->tgid, line->comm),
                                               line->ts, is_clock && period ? weight : -SEA_MAX(weight, 1), stack });
}

void sea_perf_close(struct sea_perf_import *import)
{
    sea_ftrace_close(&import->kernel);
    free(import->sampled_event);
}

static bool is_perf_data(const struct sea_input *input)
{
    return sea_input_begins(input, "PERFILE2");
}

const struct sea_importer sea_perf_data_importer = {
    .name = "perf.data",
    .help = "what 'perf record' writes",
    .recognises = is_perf_data,
    .buffer = sea_read_perf_data,
    .is_read_last = true,
};
