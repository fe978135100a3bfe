/* The Chrome trace event format, streamed. Viewers sort by time and keep the file's order among equal times, so a
 * slice is written before its children, and flows after everything that they bind to.
 *
 * An overlapped task, frame or region is an async slice. A flow that ends on one, or on a marker of a process, gets an
 * instant on the thread to stand for that end. A sample has its nanoseconds as `weight` and its stack in `stackFrames`.
 * ITT's names map as follows: a task is X, a marker i, a counter C, a relation s and f, the domain `cat`, and a place
 * `source_file` and `source_line`. A custom track is a thread named "GROUP / TRACK". */
#include "formats/export/json/private.h"

#include "base/text.h"

/* Labels mostly have the domain and the kind of the one before. */
static const struct sea_json_category *category_of(struct sea_json *json, const struct sea_label_info *info)
{
    struct sea_json_category *last = &json->last_category;
    const char *kind = info->kind ? info->kind : "";
    if (sea_texts_are_equal(last->kind, kind) && sea_texts_are_equal(last->domain, info->domain))
        return last;
    free(last->domain);
    free(last->kind);
    *last = (struct sea_json_category){ sea_strdup(info->domain), sea_strdup(kind), last->text };
    sea_array_clear(last->text);
    sea_append_text(&last->text, "\",\"cat\":");
    sea_json_string(&last->text, info->domain ? info->domain : kind);
    if (!info->domain)
        sea_append_text(&last->text, ",\"domain\":null");
    last->members_bytes = arrlenu(last->text);
    sea_append_text(&last->text, ",\"kind\":");
    sea_json_string(&last->text, kind);
    last->scope = (char)(strcmp(kind, "global") == 0 ? 'g' : strcmp(kind, "process") == 0 ? 'p' : 't');
    bool is_scope = last->scope != 't' || strcmp(kind, "thread") == 0;
    last->plain_phase = (char)(is_scope                          ? 'i'
                               : strcmp(kind, "task") == 0       ? 'X'
                               : strcmp(kind, "overlapped") == 0 ? 'b'
                                                                 : 0);
    return last;
}

static void build_label(struct sea_json *json, struct sea_json_label *label, const struct sea_label_info *info)
{
    const struct sea_json_category *category = category_of(json, info);
    *label = (struct sea_json_label){ info->id, category->plain_phase, category->scope, .text = label->text,
                                      .args = label->args };
    sea_array_clear(label->text);
    sea_array_clear(label->args);
    sea_append_text(&label->text, SEA_JSON_BEFORE_NAME);
    if (info->name)
        sea_text_append_json(&label->text, info->name, strlen(info->name));
    label->name_end = arrlenu(label->text);
    label->members_end = label->name_end + category->members_bytes;
    sea_append_array(&label->text, category->text);
    if (info->file) {
        sea_append_text(&label->args, ",\"source_file\":");
        sea_json_string(&label->args, info->file);
        sea_append_text(&label->args, ",\"source_line\":");
        sea_json_int(&label->args, info->line);
    }
}

struct sea_json_label *sea_json_label(struct sea_json *json, uint32_t id)
{
    struct sea_json_label *label = &json->labels[id % SEA_JSON_CACHED_LABELS];
    if (!label->text || label->id != id)
        build_label(json, label, sea_reader_label(json->job->reader, id));
    return label;
}

void sea_json_open_event(struct sea_json *json, const char *phase, int64_t ts)
{
    static const char opening[] = ",\n{\"ph\":\"?\",\"ts\":";
    char *at = memcpy(arraddnptr(json->out, strlen(opening)), opening, strlen(opening));
    *at = json->has_events ? ',' : ' ';
    at[strlen(",\n{\"ph\":\"")] = *phase;
    json->has_events = true;
    sea_json_time(&json->out, ts - json->origin);
}

void sea_json_place(char **out, const struct sea_track_info *track)
{
    sea_append_text(out, ",\"pid\":");
    sea_json_int(out, sea_shown_pid(track));
    sea_append_text(out, ",\"tid\":");
    sea_json_int(out, sea_shown_tid(track));
}

static void put_track(struct sea_json *json, char **out, int64_t event_id)
{
    struct sea_track_info track = sea_shown_track(json->job->reader, sea_track_of(event_id));
    sea_json_place(out, &track);
}

void sea_json_flush(struct sea_json *json)
{
    sea_export_flush(json->job, &json->out);
}

static struct sea_json_label *open_named(struct sea_json *json, const char *phase, int64_t ts, uint32_t label_id,
                                         const char *place)
{
    sea_json_open_event(json, phase, ts);
    sea_append_array(&json->out, place);
    struct sea_json_label *label = sea_json_label(json, label_id);
    sea_append(&json->out, label->text, label->members_end);
    return label;
}

static void put_id(struct sea_json *json, const char *member, int64_t id)
{
    sea_append_text(&json->out, member);
    sea_json_int(&json->out, id);
    arrput(json->out, '"');
}

/* A parent that the program named comes with a flow from it. */
static bool has_flow_from_parent(const struct sea_batch *batch, const struct sea_event *event)
{
    for (const struct sea_annotation *annotation = sea_batch_annotation(batch, event->first_annotation); annotation;
         annotation = sea_batch_annotation(batch, annotation->next))
        if (annotation->type == SEA_ANNOTATION_FLOW && annotation->from.id == event->parent_id)
            return true;
    return false;
}

/* Viewers ignore the members that this adds. With them, an import gives the same rows again. */
SEA_HOT struct sea_json_label *open_own(struct sea_json *json, const char *phase, const struct sea_batch *batch,
                                        const struct sea_event *event, const char *place)
{
    struct sea_json_label *label = open_named(json, phase, event->ts, event->label, place);
    int64_t id = batch->first_id + (event - batch->events);
    if (id != json->next_event_id)
        put_id(json, ",\"event\":\"", id);
    json->next_event_id = id + 1;
    if (*phase != label->plain_phase && *phase != 'C')
        sea_append(&json->out, label->text + label->members_end, arrlenu(label->text) - label->members_end);
    if (event->parent_id && (*phase == 'b' || (event->first_annotation && has_flow_from_parent(batch, event))))
        put_id(json, ",\"parent\":\"", event->parent_id);
    if (*phase == 'X' && !event->dur) {
        sea_append_text(&json->out, ",\"depth\":");
        sea_json_int(&json->out, event->depth);
    }
    return label;
}

static void put_async_id(struct sea_json *json, int64_t id)
{
    sea_append_text(&json->out, ",\"id2\":{\"local\":\"");
    sea_json_int(&json->out, id);
    sea_append_text(&json->out, "\"}");
}

static void put_slice(struct sea_json *json, const struct sea_batch *batch, const struct sea_event *slice,
                      const char *place)
{
    if (slice->track == sea_track_of(batch->first_id)) {
        open_own(json, "X", batch, slice, place);
        sea_append_text(&json->out, ",\"dur\":");
        sea_json_duration(&json->out, slice->dur);
        sea_json_args(json, batch, slice);
    } else {
        int64_t id = batch->first_id + (slice - batch->events);
        open_own(json, "b", batch, slice, place);
        put_async_id(json, id);
        sea_json_args(json, batch, slice);
        arrput(json->out, '}');
        open_named(json, "e", slice->ts + slice->dur, slice->label, place);
        put_async_id(json, id);
    }
    arrput(json->out, '}');
}

static void put_instant(struct sea_json *json, const struct sea_batch *batch, const struct sea_event *instant,
                        const char *place)
{
    char scope = open_own(json, "i", batch, instant, place)->scope;
    sea_append_text(&json->out, scope == 'g' ? ",\"s\":\"g\"" : scope == 'p' ? ",\"s\":\"p\"" : ",\"s\":\"t\"");
    sea_json_args(json, batch, instant);
    arrput(json->out, '}');
}

static void put_counter(struct sea_json *json, const struct sea_batch *batch, const struct sea_event *sample,
                        const char *place)
{
    open_own(json, "C", batch, sample, place);
    if (sea_reader_track(json->job->reader, sample->track)->shares_name) { /* viewers do not tell domains apart */
        sea_append_text(&json->out, ",\"id\":\"");
        sea_json_int(&json->out, sample->track);
        arrput(json->out, '"');
    }
    sea_append_text(&json->out, ",\"args\":{\"value\":");
    sea_json_value(&json->out, &(struct sea_value){ sample->value_type, .bits = sample->bits });
    sea_append_text(&json->out, "}}");
}

static void put_flow_end(struct sea_json *json, const char *phase, const struct sea_anchor *anchor,
                         const struct sea_annotation *flow)
{
    /* A flow binds only to what is on a thread's own track, so anything else gets an instant there to stand for it. */
    for (const char *each = anchor->is_off_thread ? "i" : phase;; each = phase) {
        sea_json_open_event(json, each, anchor->ts);
        put_track(json, &json->out, anchor->id);
        const struct sea_json_label *label = sea_json_label(json, flow->label);
        sea_append_text(&json->out, ",\"cat\":\"flow\",\"name\":\"");
        sea_json_put_name(json, label);
        if (each == phase)
            break;
        sea_append_text(&json->out, "\",\"s\":\"t\",\"kind\":\"flow\"}");
    }
    sea_append_text(&json->out, "\",\"bp\":\"e\",\"id\":");
    sea_json_int(&json->out, (int64_t)json->last_id);
    put_id(json, ",\"event\":\"", anchor->id);
    if (flow->from.ts > flow->to.ts)
        sea_append_text(&json->out, ",\"reversed\":true");
    arrput(json->out, '}');
}

/* Arrows cannot point back in time, so each runs from its earlier end. */
static void put_flows(struct sea_json *json, const struct sea_batch *batch)
{
    SEA_EACH(flow, batch->annotations) {
        if (!sea_export_wants_flow(json->job, flow))
            continue;
        const struct sea_anchor *first = flow->from.ts <= flow->to.ts ? &flow->from : &flow->to;
        const struct sea_anchor *last = first == &flow->from ? &flow->to : &flow->from;
        json->last_id++;
        put_flow_end(json, "s", first, flow);
        put_flow_end(json, "f", last, flow);
        sea_json_flush(json);
    }
}

static void put_events(struct sea_json *json, const struct sea_batch *batch)
{
    char *place = NULL;
    put_track(json, &place, batch->first_id);
    SEA_EACH(event, batch->events) {
        if (!sea_export_wants(json->job, event))
            continue;
        if (event->type == SEA_SLICE)
            put_slice(json, batch, event, place);
        else if (event->type == SEA_INSTANT)
            put_instant(json, batch, event, place);
        else if (event->type == SEA_COUNTER)
            put_counter(json, batch, event, place);
        else if (event->type == SEA_KERNEL)
            sea_json_kernel_event(json, batch, event, place);
        sea_json_flush(json);
    }
    arrfree(place);
}

static bool has_flows(const struct sea_batch *batch)
{
    SEA_EACH(annotation, batch->annotations)
        if (annotation->type == SEA_ANNOTATION_FLOW)
            return true;
    return false;
}

static int put_batch(void *context, const struct sea_batch *batch, struct sea_error *error)
{
    (void)error;
    struct sea_json *json = context;
    put_events(json, batch);
    if (has_flows(batch))
        arrput(json->with_flows, batch->first_id);
    return 0;
}

static int put_all_flows(struct sea_json *json, struct sea_error *error)
{
    SEA_EACH(id, json->with_flows) {
        const struct sea_batch *batch;
        if (sea_reader_pin(json->job->reader, *id, &batch, error) < 0)
            return -1;
        if (batch)
            put_flows(json, batch);
        sea_reader_unpin(batch);
        if (sea_export_go_on(json->job, 1, error) < 0)
            return -1;
    }
    return 0;
}

static int write_json(const struct sea_export *job, struct sea_error *error)
{
    struct sea_json *json = SEA_NEW(struct sea_json);
    json->job = job;
    json->origin = sea_reader_origin(job->reader);
    json->has_sample_events = sea_reader_has(job->reader, SEA_TYPE_BIT(SEA_SLICE));
    sea_append_text(&json->out, "{\"displayTimeUnit\":\"ns\",");
    sea_json_metadata(json);
    sea_append_text(&json->out, ",\n\"traceEvents\":[");

    int rc = sea_json_names(json, error) < 0 || sea_export_scan(job, put_batch, json, error) < 0 ||
                     put_all_flows(json, error) < 0 || sea_json_gaps(json, error) < 0 ||
                     sea_json_sample_events(json, error) < 0
                 ? -1
                 : 0;
    sea_append_text(&json->out, "\n]");
    if (rc == 0 && (rc = sea_json_sample_members(json, error)) == 0 && (rc = sea_json_kernel(json, error)) == 0) {
        sea_append_text(&json->out, "}\n");
        sea_export_write(job, &json->out);
    }

    sea_map_clear(&json->stacks);
    arrfree(json->with_flows);
    for (size_t i = 0; i < SEA_JSON_CACHED_LABELS; i++) {
        arrfree(json->labels[i].text);
        arrfree(json->labels[i].args);
    }
    free(json->last_category.domain);
    free(json->last_category.kind);
    arrfree(json->last_category.text);
    arrfree(json->out);
    free(json);
    return rc;
}

const struct sea_format sea_format_json = { .name = "json",
                                            .extension = ".json",
                                            .help = "Chrome trace events: Perfetto, chrome://tracing, speedscope",
                                            .write = write_json,
                                            .holds = SEA_DRAWN_TYPES | SEA_KERNEL_TYPES | SEA_TYPE_BIT(SEA_SAMPLE) |
                                                     SEA_ARGS_FLOWS_LOSSES,
                                            .viewer_mib = 256 };
