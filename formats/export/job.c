/* Running an export: its output, and what is said of it afterwards. */
#include "formats/export/job.h"

#include "analysis/profile/profile.h"
#include "base/units.h"

#include <inttypes.h>
#include <zlib.h>

enum { GZIP_WINDOW_BITS = 16 + MAX_WBITS, GZIP_MEMORY_LEVEL = 8 };

static void deflate_out(const struct sea_export *job, char *bytes, size_t size, int flush)
{
    z_stream *deflater = job->state->deflater;
    deflater->next_in = (Bytef *)bytes;
    deflater->avail_in = (uInt)size;
    do {
        Bytef packed[1 << 16];
        deflater->next_out = packed;
        deflater->avail_out = sizeof(packed);
        deflate(deflater, flush);
        fwrite(packed, 1, sizeof(packed) - deflater->avail_out, job->stream);
    } while (!deflater->avail_out);
}

void sea_export_write(const struct sea_export *job, char **out)
{
    size_t size = arrlenu(*out);
    if (!size)
        return;
    job->state->bytes += size;
    if (job->state->deflater)
        deflate_out(job, *out, size, Z_NO_FLUSH);
    else
        fwrite(*out, 1, size, job->stream);
    sea_array_clear(*out);
}

static bool output_failed(const struct sea_export *job)
{
    return job->stream && ferror(job->stream);
}

int sea_export_go_on(const struct sea_export *job, double done, struct sea_error *error)
{
    return output_failed(job) || !job->progress(done) ? sea_fail(error, "interrupted") : 0;
}

static void count_loss(void *context, const struct sea_gap *gap)
{
    *(uint64_t *)context += gap->is_loss;
}

static void log_omissions(const struct sea_export_state *state)
{
#define TYPE_AS_NOUNS(type, name, one, many) { one, many },
#define OTHER_AS_NOUNS(id, one, many) { one, many },
    static const char *const nouns[][2] = { SEA_EVENT_TYPES(TYPE_AS_NOUNS) SEA_OTHER_CONTENTS(OTHER_AS_NOUNS) };
    char *list = NULL;
    uint64_t count = 0;
    for (size_t i = 0; i < SEA_CONTENT_COUNT; i++) {
        count += state->omitted[i];
        bool shares_noun = i + 1 < SEA_CONTENT_COUNT && strcmp(*nouns[i], *nouns[i + 1]) == 0;
        if (!count || shares_noun)
            continue;
        sea_append_format(&list, "%s%" PRIu64 " %s", list ? ", " : "", count, nouns[i][count > 1]);
        count = 0;
    }
    if (list)
        sea_log("%s leaves out %.*s; -f sqlite keeps all", state->format->name, (int)arrlen(list), list);
    arrfree(list);
}

static void log_size(uint64_t bytes, const struct sea_format *format)
{
    uint64_t limit = (uint64_t)format->viewer_mib << 20;
    if (limit && bytes > limit)
        sea_log("this is %s of %s, and viewers struggle beyond %s; choose a window with --from and --to%s",
                sea_size_text(bytes).text, format->name, sea_size_text(limit).text,
                strcmp(format->name, "perfetto") == 0 ? "" : ", or -f perfetto");
}

const struct sea_export_setting *sea_export_setting(const struct sea_export *job,
                                                    const struct sea_format_option *option)
{
    SEA_EACH(setting, job->settings)
        if (setting->option == option)
            return setting;
    return NULL;
}

const char *sea_export_option(const struct sea_export *job, const struct sea_format_option *option)
{
    const struct sea_export_setting *setting = sea_export_setting(job, option);
    return !setting ? NULL : setting->is_on ? "" : setting->value;
}

int sea_export_need_events(const struct sea_export *job, struct sea_error *error)
{
    if (!sea_is_aggregate(job->reader))
        return 0;
    return sea_fail(error,
                    "the session was recorded with --aggregate, so it has statistics and no events for %s;"
                    " use 'seactl report', or -f stat, gv, dgml, pprof, folded or sqlite",
                    job->state->format->name);
}

int sea_export_run(struct sea_export job, const struct sea_format *format, struct sea_error *error)
{
    if (sea_is_aggregate(job.reader) && (job.min_duration_ns || job.only_complete))
        return sea_fail(error, "the session was recorded with --aggregate, so it has no single slices to leave out");
    z_stream deflater = { 0 };
    if (job.is_gzipped && deflateInit2(&deflater, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, GZIP_MEMORY_LEVEL,
                                       Z_DEFAULT_STRATEGY) != Z_OK)
        return sea_fail(error, "cannot start compressing: out of memory");
    struct sea_export_state *state = job.state = SEA_NEW(struct sea_export_state);
    state->deflater = job.is_gzipped ? &deflater : NULL;
    state->selection = (struct sea_selection){
        .window = job.window, .domains = job.domains, .processes = job.processes, .progress = job.progress
    };
    arrput(state->selection.kinds, "*");
    state->is_filtered = arrlen(job.domains) || arrlen(job.processes) || job.min_duration_ns || job.only_complete;
    state->is_part = state->is_filtered || job.without_args || !sea_is_all_time(job.window);
    state->format = format;
    state->omits = ~format->holds;

    int rc = format->takes_statistics ? 0 : sea_export_need_events(&job, error);
    if (rc == 0)
        rc = format->write(&job, error);
    if (rc == 0 && state->is_part && !state->has_tallied) /* the format took its rows from SQL */
        rc = sea_export_scan(&job, NULL, NULL, error);
    *job.events = state->is_part ? state->events : sea_reader_summary(job.reader)->ledger.stored;
    if (rc == 0 && (state->omits & SEA_CONTENT(LOSSES)))
        rc = sea_export_each_gap(&job, count_loss, &state->omitted[SEA_CONTENT_LOSSES], error);
    if (rc == 0 && job.is_gzipped)
        deflate_out(&job, NULL, 0, Z_FINISH);
    if (output_failed(&job)) {
        rc = 0; /* the caller knows the file, and so can say more */
    } else if (rc == 0) {
        log_omissions(state);
        if (state->defused)
            sea_log("a spreadsheet would take %" PRIu64 " of the texts for formulas, so those have a ' in front",
                    state->defused);
        log_size(state->bytes, format);
    }
    deflateEnd(&deflater);
    arrfree(state->selection.kinds);
    free(state);
    return rc;
}
