/* api/event?id: all that is known of one event. */
#include "client/seactl/view/view.h"

#include "analysis/states.h"
#include "analysis/values.h"
#include "storage/read/stacks.h"

enum { MAX_ANNOTATIONS = 5000, MAX_FRAMES = 1024 };

static void add_position(char **out, struct sea_view *view, const struct sea_batch *batch, int64_t id)
{
    const struct sea_event *event = &batch->events[id - batch->first_id];
    const char *name = SEA_TYPE_BIT(event->type) & SEA_THREAD_STATE_TYPES
                           ? sea_state_name(sea_batch_kernel(batch, event)->state)
                           : sea_reader_label(view->reader, event->label)->name;
    uint32_t depth = event->type <= SEA_INSTANT ? SEA_MIN(event->depth, SEA_MAX_DEPTH_ROWS - 1) : 0;
    if (SEA_TYPE_BIT(event->type) & SEA_SAMPLE_TYPES) { /* is drawn as its innermost frame */
        struct sea_stack_node node = sea_reader_stack(view->reader, event->stack);
        name = sea_reader_symbol(view->reader, node.symbol)->name;
        for (; node.caller && depth < SEA_MAX_DEPTH_ROWS - 1; depth++)
            node = sea_reader_stack(view->reader, node.caller);
    }
    sea_json_add_decimal(out, "id", id);
    sea_json_add(out, "type", sea_event_type_names[event->type]);
    sea_json_add(out, "name", name ? name : "");
    sea_json_add(out, "track", event->track);
    sea_json_add(out, "depth", depth);
    sea_json_add(out, "ts", sea_view_time(view, event->ts));
    sea_json_add(out, "dur", sea_event_end(event) - event->ts);
}

void sea_json_add_event(char **out, const char *key, struct sea_view *view, int64_t id)
{
    const struct sea_batch *batch;
    sea_reader_pin(view->reader, id, &batch, &(struct sea_error){ 0 });
    if (!batch) {
        sea_json_add(out, key, (const char *)NULL);
        return;
    }
    sea_json_open(out, key, '{');
    add_position(out, view, batch, id);
    sea_json_close(out, '}');
    sea_reader_unpin(batch);
}

void sea_json_add_flow(char **out, struct sea_view *view, const struct sea_annotation *flow, bool is_outgoing)
{
    sea_json_open(out, NULL, '{');
    sea_json_add_event(out, "other", view, is_outgoing ? flow->to.id : flow->from.id);
    sea_json_add(out, "kind", sea_reader_label(view->reader, flow->label)->name);
    sea_json_add(out, "isOutgoing", is_outgoing);
    sea_json_add(out, "fromTs", sea_view_time(view, flow->from.ts));
    sea_json_add(out, "toTs", sea_view_time(view, flow->to.ts));
    sea_json_close(out, '}');
}

/* A value is sent as text, which keeps all 64 bits. */
static void add_value(char **out, const struct sea_value *value)
{
    char *text = value->type == SEA_BLOB ? sea_hex_text(value->text, value->bytes) : sea_value_text(value);
    sea_json_add(out, "value", text);
    free(text);
}

static void add_frames(char **out, struct sea_view *view, int64_t stack)
{
    sea_json_add_rows(out, "frames",
                      sea_reader_select(view->reader,
                                        "SELECT s.name, s.file, s.line, s.module FROM stack k LEFT JOIN symbol s"
                                        " ON s.id = k.symbol_id WHERE k.id = ? ORDER BY k.depth LIMIT ?",
                                        stack, MAX_FRAMES));
}

static void add_arg(char **out, struct sea_view *view, const struct sea_annotation *annotation)
{
    sea_json_open(out, NULL, '{');
    sea_json_add(out, "key", sea_reader_label(view->reader, annotation->label)->name);
    sea_json_add(out, "element", annotation->element);
    add_value(out, &annotation->value);
    if (annotation->value.type == SEA_STACK)
        add_frames(out, view, annotation->value.integer);
    sea_json_close(out, '}');
}

static void add_annotations(char **out, struct sea_view *view, const struct sea_batch *batch,
                            const struct sea_event *event)
{
    char *flows = NULL;
    int64_t count = 0;
    sea_json_open(out, "args", '[');
    for (const struct sea_annotation *annotation = sea_batch_annotation(batch, event->first_annotation); annotation;
         annotation = sea_batch_annotation(batch, annotation->next)) {
        if (++count > MAX_ANNOTATIONS)
            continue;
        if (annotation->type == SEA_ANNOTATION_ARG)
            add_arg(out, view, annotation);
        else if (annotation->type == SEA_ANNOTATION_FLOW)
            sea_json_add_flow(&flows, view, annotation, false);
    }
    sea_json_close(out, ']');
    sea_json_open(out, "flows", '[');
    sea_append_array(out, flows);
    sea_json_close(out, ']');
    sea_json_add(out, "valuesLeftOut", SEA_MAX(count - MAX_ANNOTATIONS, 0));
    arrfree(flows);
}

static void add_kernel(char **out, const struct sea_kernel_detail *detail)
{
    sea_json_open(out, "kernel", '{');
    sea_json_add(out, "cpu", (int32_t)detail->cpu);
    sea_json_add(out, "priority", detail->priority);
    sea_json_add(out, "endState", sea_state_name(detail->end_state));
    sea_json_add(out, "cause", sea_cause_name(detail->cause));
    sea_json_add(out, "peer", detail->peer);
    sea_json_close(out, '}');
}

/* The states are null unless the kernel's data covers some of the slice. */
static void add_states(char **out, struct sea_view *view, const struct sea_event *slice)
{
    uint32_t utid = sea_reader_track(view->reader, slice->track)->utid;
    struct sea_state_times times = { 0 };
    struct sea_window window = { slice->ts, sea_event_end(slice) };
    bool is_known = utid && sea_thread_state_times(view->reader, utid, window, &times, &(struct sea_error){ 0 }) > 0;
    sea_json_add_states(out, is_known ? &times : NULL);
}

static char *event_json(struct sea_view *view, const struct sea_batch *batch, int64_t id)
{
    const struct sea_event *event = &batch->events[id - batch->first_id];
    char *json = NULL;
    sea_json_open(&json, NULL, '{');
    add_position(&json, view, batch, id);
    const struct sea_label_info *label = sea_reader_label(view->reader, event->label);
    sea_json_add(&json, "domain", label->domain);
    sea_json_add(&json, "kind", label->kind);
    sea_json_add(&json, "file", label->file);
    sea_json_add(&json, "line", label->line);
    sea_json_add(&json, "incomplete", sea_incomplete_name(event->incomplete));
    add_annotations(&json, view, batch, event);
    if (event->type <= SEA_INSTANT)
        sea_json_add_event(&json, "parent", view, event->parent_id);
    if (event->type == SEA_SLICE)
        add_states(&json, view, event);
    if (SEA_TYPE_BIT(event->type) & SEA_SAMPLE_TYPES) {
        sea_json_add(&json, "weight", event->weight);
        add_frames(&json, view, event->stack);
    }
    if (event->type == SEA_COUNTER)
        add_value(&json, &(struct sea_value){ event->value_type, .bits = event->bits });
    if (SEA_TYPE_BIT(event->type) & SEA_KERNEL_TYPES)
        add_kernel(&json, sea_batch_kernel(batch, event));
    sea_json_close(&json, '}');
    return json;
}

void sea_answer_event(struct sea_request *request)
{
    int64_t id = sea_request_int(request, "id", 1, INT64_MAX);
    if (sea_request_is_refused(request))
        return;
    const struct sea_batch *batch;
    struct sea_error error;
    if (sea_reader_pin(request->view->reader, id, &batch, &error) < 0)
        sea_reply_error(request->http, HTTP_INTERNAL, error.text);
    else if (!batch)
        sea_reply_error(request->http, HTTP_NOTFOUND, "the session does not have that event, or no longer has it");
    else
        sea_reply_json(request->http, event_json(request->view, batch, id));
    sea_reader_unpin(batch);
}
