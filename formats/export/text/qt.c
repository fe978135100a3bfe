/* The XML of Qt Creator's QML profiler: the types of event, then their ranges, then notes. Each is a pass.
 *
 * Qt Creator knows one thread, and five categories whose ranges must nest. A slice goes to the first of JavaScript,
 * Creating, Binding, Handling Signal and Compiling in which it nests. Once more than the first is needed, only the
 * timeline is right, and past five that is wrong too; the export warns of both. Instants and counters are in Painting.
 * Arguments and counters' values are notes, which Qt Creator 9 does not show. A task that is named by its address has
 * its file and line. */
#include "base/json.h"
#include "base/map.h"
#include "formats/export/steps.h"

#include <inttypes.h>

/* The profiler knows one thread, and needs the ranges of a category to nest. So a slice goes into the first category
 * in which it does. The last is for instants and counters. */
static const char *const categories[] = {
    "Javascript", "Creating", "Binding", "HandlingSignal", "Compiling", "Painting"
};
enum { SLICE_CATEGORIES = SEA_COUNT(categories) - 1 };

enum pass { TYPES, RANGES, ANNOTATIONS };

struct type {
    uint32_t label, category;
};

struct qt {
    const struct sea_export *job;
    char *out;
    enum pass pass;
    int64_t origin, first_ts, last_ts;
    int64_t *open[SLICE_CATEGORIES]; /* the ends of the slices that are open */
    struct sea_map types;            /* to their indexes */
    uint64_t overlaps, misfits;      /* slices that are not in the first category, and that fit none */
    bool has_annotations;
};

static uint32_t category_for(struct qt *qt, const struct sea_event *event)
{
    if (event->type != SEA_SLICE)
        return SLICE_CATEGORIES;
    for (uint32_t i = 0; i < SLICE_CATEGORIES; i++) {
        while (arrlen(qt->open[i]) && arrlast(qt->open[i]) <= event->ts)
            arrsetlen(qt->open[i], arrlenu(qt->open[i]) - 1);
        if (!arrlen(qt->open[i]) || arrlast(qt->open[i]) >= event->ts + event->dur) {
            arrput(qt->open[i], event->ts + event->dur);
            qt->overlaps += i && qt->pass == TYPES;
            return i;
        }
    }
    qt->misfits += qt->pass == TYPES;
    return SLICE_CATEGORIES - 1;
}

static size_t index_for(struct qt *qt, const struct sea_event *event)
{
    struct type type = { event->label, category_for(qt, event) };
    size_t *index = sea_map_find(&qt->types, &type, sizeof(type)), count = sea_map_count(&qt->types);
    if (!index)
        *(index = sea_map_add(&qt->types, &type, sizeof(type), sizeof(*index))) = count;
    return *index;
}

static void open_element(struct qt *qt, const char *opening, const struct sea_event *event, size_t index)
{
    sea_append_text(&qt->out, opening);
    sea_json_int(&qt->out, event->ts - qt->origin);
    sea_append_text(&qt->out, "\" duration=\"");
    sea_json_int(&qt->out, sea_event_end(event) - event->ts);
    sea_append_text(&qt->out, "\" eventIndex=\"");
    sea_json_int(&qt->out, (int64_t)index);
}

static void put_note_line(struct qt *qt, const char *key, const struct sea_value *value)
{
    char *text = sea_export_arg_text(qt->job, value);
    sea_append_text(&qt->out, arrlast(qt->out) == '>' ? "" : "\n");
    sea_append_xml(&qt->out, key);
    sea_append_text(&qt->out, " = ");
    sea_append_xml(&qt->out, text);
    free(text);
}

static void put_annotation(struct qt *qt, const struct sea_batch *batch, const struct sea_event *event, size_t index)
{
    open_element(qt, "<note startTime=\"", event, index);
    sea_append_text(&qt->out, "\">");
    if (event->type == SEA_COUNTER)
        put_note_line(qt, "value", &(struct sea_value){ event->value_type, .bits = event->bits });
    if (event->incomplete)
        put_note_line(qt, "incomplete", (struct sea_value[]){ sea_text(sea_incomplete_name(event->incomplete)) });
    SEA_EACH_ARG(arg, qt->job, batch, event) {
        char *key = sea_export_arg_key(qt->job, arg);
        put_note_line(qt, key, &arg->value);
        free(key);
    }
    sea_append_text(&qt->out, "</note>\n");
}

static void visit(void *context, const struct sea_stretch *stretch)
{
    struct qt *qt = context;
    SEA_EACH_STEP(step, stretch) {
        if (step->is_end)
            continue;
        const struct sea_event *event = &stretch->batch->events[step->index];
        size_t index = index_for(qt, event);
        bool has_annotation = event->type == SEA_COUNTER || event->incomplete ||
                              sea_export_arg_from(qt->job, stretch->batch, event->first_annotation);
        if (qt->pass == TYPES) {
            qt->has_annotations |= has_annotation;
            qt->first_ts = SEA_MIN(qt->first_ts, event->ts);
            qt->last_ts = SEA_MAX(qt->last_ts, sea_event_end(event));
        } else if (qt->pass == RANGES) {
            open_element(qt, "<range startTime=\"", event, index);
            sea_append_text(&qt->out, "\"/>\n");
        } else if (has_annotation) {
            put_annotation(qt, stretch->batch, event, index);
        }
        sea_export_flush(qt->job, &qt->out);
    }
}

static int run_pass(struct qt *qt, enum pass pass, struct sea_error *error)
{
    qt->pass = pass;
    int rc =
        sea_export_in_order(qt->job, &(struct sea_timeline){ SEA_DRAWN_TYPES, pass == TYPES, visit, NULL, qt }, error);
    for (size_t i = 0; i < SLICE_CATEGORIES; i++)
        arrfree(qt->open[i]);
    return rc;
}

static void put_type(struct qt *qt, const size_t *index)
{
    char **out = &qt->out;
    const struct type *type = sea_map_key(index);
    const struct sea_label_info *label = sea_reader_label(qt->job->reader, type->label);
    sea_append_format(out, "<event index=\"%zu\"><displayname>", *index);
    sea_append_xml(out, label->name);
    sea_append_format(out, "</displayname><type>%s</type>", categories[type->category]);
    if (label->file) {
        sea_append_text(out, "<filename>");
        sea_append_xml(out, label->file);
        sea_append_format(out, "</filename><line>%u</line>", label->line);
    }
    sea_append_text(out, "<details>");
    if (label->kind && strcmp(label->kind, "task") != 0) {
        sea_append_xml(out, type->category == SLICE_CATEGORIES && strcmp(label->kind, "counter") != 0 ? "marker"
                                                                                                      : label->kind);
        arrput(*out, ':');
    }
    sea_append_xml(out, label->name);
    sea_append_text(out, label->domain ? " | " : "");
    sea_append_xml(out, label->domain);
    sea_append_text(out, "</details></event>\n");
    sea_export_flush(qt->job, out);
}

static int write_document(struct qt *qt, struct sea_error *error)
{
    if (run_pass(qt, TYPES, error) < 0)
        return -1;
    if (qt->first_ts > qt->last_ts)
        qt->first_ts = qt->last_ts = qt->origin;
    sea_append_format(&qt->out,
                      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<trace version=\"1.02\" traceStart=\"%" PRId64
                      "\" traceEnd=\"%" PRId64 "\">\n<eventData totalTime=\"%" PRId64 "\">\n",
                      qt->first_ts - qt->origin, qt->last_ts - qt->origin, qt->last_ts - qt->first_ts);
    size_t types = sea_map_count(&qt->types);
    for (const size_t *index = sea_map_first(&qt->types); index; index = sea_map_next(index))
        put_type(qt, index);
    sea_append_text(&qt->out, "</eventData>\n<profilerDataModel>\n");
    if (run_pass(qt, RANGES, error) < 0)
        return -1;
    sea_append_text(&qt->out, "</profilerDataModel>\n<noteData>\n");
    if (qt->has_annotations && run_pass(qt, ANNOTATIONS, error) < 0)
        return -1;
    if (sea_map_count(&qt->types) != types)
        return sea_fail(error, "the session grew while it was being written as qt; stop it first, or give --to");
    sea_append_text(&qt->out, "</noteData>\n<v8profile totalTime=\"0\"/>\n</trace>\n");
    sea_export_write(qt->job, &qt->out);
    if (qt->misfits)
        sea_log("Qt Creator will draw the ends of %" PRIu64 " slices wrongly, as more than %d overlap without nesting;"
                " narrow the export with --pid or --domain",
                qt->misfits, SLICE_CATEGORIES);
    if (qt->overlaps)
        sea_log("%" PRIu64 " of the slices overlap others without nesting, so in Qt Creator trust the timeline,"
                " but not the statistics or the flame graph",
                qt->overlaps);
    return 0;
}

static int write_qt(const struct sea_export *job, struct sea_error *error)
{
    struct qt qt = { job, .origin = sea_reader_origin(job->reader), .first_ts = INT64_MAX, .last_ts = INT64_MIN };
    int rc = write_document(&qt, error);
    sea_map_clear(&qt.types);
    arrfree(qt.out);
    return rc;
}

const struct sea_format sea_format_qt = { .name = "qt",
                                          .extension = ".qtd",
                                          .help = "Qt Creator's QML profiler",
                                          .write = write_qt,
                                          .holds = SEA_DRAWN_TYPES | SEA_CONTENT(ARGS),
                                          .viewer_mib = 256 };
