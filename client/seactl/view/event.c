/* api/event?id: all that is known of one event. */
#include "client/seactl/view/view.h"

#include "analysis/states.h"
#include "analysis/values.h"

#include <inttypes.h>

enum { MAX_ANNOTATIONS = 5000, MAX_FRAMES = 1024 };

static json_t *id_json(int64_t id)
{
    return json_sprintf("%" PRId64, id);
}

static json_t *place_of(struct sea_view *view, const struct sea_batch *batch, int64_t id)
{
    const struct sea_event *event = &batch->events[id - batch->first_id];
    const char *name = SEA_TYPE_BIT(event->type) & SEA_THREAD_STATE_TYPES
                           ? sea_state_name(sea_batch_kernel(batch, event)->state)
                           : sea_reader_label(view->reader, event->label)->name;
    uint32_t depth = event->type <= SEA_INSTANT ? SEA_MIN(event->depth, SEA_MAX_DEPTH_ROWS - 1) : 0;
    return json_pack("{so ss so sI sI so sI}", "id", id_json(id), "type", sea_event_type_names[event->type], "name",
                     sea_json_from(name ? name : ""), "track", (json_int_t)event->track, "depth", (json_int_t)depth,
                     "ts", sea_time_json(view, event->ts), "dur", (json_int_t)(sea_event_end(event) - event->ts));
}

json_t *sea_place_json(struct sea_view *view, int64_t id)
{
    const struct sea_batch *batch;
    sea_reader_pin(view->reader, id, &batch, &(struct sea_error){ 0 });
    json_t *place = batch ? place_of(view, batch, id) : json_null();
    sea_reader_unpin(batch);
    return place;
}

json_t *sea_flow_json(struct sea_view *view, const struct sea_annotation *flow, bool is_outgoing)
{
    json_t *other = sea_place_json(view, is_outgoing ? flow->to.id : flow->from.id);
    return json_pack("{so sb so so so}", "kind", sea_json_from(sea_reader_label(view->reader, flow->label)->name),
                     "isOutgoing", is_outgoing, "other", other, "fromTs", sea_time_json(view, flow->from.ts), "toTs",
                     sea_time_json(view, flow->to.ts));
}

/* As text, which keeps all 64 bits. */
static json_t *value_json(const struct sea_value *value)
{
    char *text = sea_value_text(value);
    json_t *string = sea_json_from(text);
    free(text);
    return string;
}

static json_t *arg_json(struct sea_view *view, const struct sea_annotation *annotation)
{
    json_t *arg = json_pack("{so sI so}", "key", sea_json_from(sea_reader_label(view->reader, annotation->label)->name),
                            "element", (json_int_t)annotation->element, "value", value_json(&annotation->value));
    if (annotation->value.type == SEA_STACK)
        json_object_set_new(
            arg, "frames",
            sea_rows_json(sea_reader_select(view->reader,
                                            "SELECT s.name, s.file, s.line, s.module FROM stack k LEFT JOIN symbol s"
                                            " ON s.id = k.symbol_id WHERE k.id = ? ORDER BY k.depth LIMIT ?",
                                            annotation->value.integer, MAX_FRAMES)));
    return arg;
}

static void add_annotations(struct sea_view *view, const struct sea_batch *batch, const struct sea_event *event,
                            json_t *answer)
{
    json_t *args = json_array(), *flows = json_array();
    json_int_t count = 0;
    for (const struct sea_annotation *annotation = sea_batch_annotation(batch, event->first_annotation); annotation;
         annotation = sea_batch_annotation(batch, annotation->next)) {
        if (++count > MAX_ANNOTATIONS)
            continue;
        if (annotation->type == SEA_ANNOTATION_ARG)
            json_array_append_new(args, arg_json(view, annotation));
        else if (annotation->type == SEA_ANNOTATION_FLOW)
            json_array_append_new(flows, sea_flow_json(view, annotation, false));
    }
    json_object_update_new(answer, json_pack("{so so sI}", "args", args, "flows", flows, "notesLeftOut",
                                             SEA_MAX(count - MAX_ANNOTATIONS, 0)));
}

static json_t *kernel_json(const struct sea_kernel_detail *detail)
{
    return json_pack("{si si ss? ss? sI}", "cpu", detail->cpu, "priority", detail->priority, "endState",
                     sea_state_name(detail->end_state), "cause", sea_cause_name(detail->cause), "peer",
                     (json_int_t)detail->peer);
}

/* Null unless the kernel's data covers some of the slice. */
static json_t *states_json(struct sea_view *view, const struct sea_event *slice)
{
    uint32_t utid = sea_reader_track(view->reader, slice->track)->utid;
    struct sea_state_times times = { 0 };
    struct sea_window window = { slice->ts, sea_event_end(slice) };
    bool is_known = utid && sea_thread_state_times(view->reader, utid, window, &times, &(struct sea_error){ 0 }) > 0;
    return is_known ? sea_state_times_json(&times) : json_null();
}

static json_t *event_json(struct sea_view *view, const struct sea_batch *batch, int64_t id)
{
    const struct sea_event *event = &batch->events[id - batch->first_id];
    json_t *answer = place_of(view, batch, id);
    const struct sea_label_info *label = sea_reader_label(view->reader, event->label);
    json_object_update_new(answer,
                           json_pack("{so so so sI ss?}", "domain", sea_json_from(label->domain), "kind",
                                     sea_json_from(label->kind), "file", sea_json_from(label->file), "line",
                                     (json_int_t)label->line, "incomplete", sea_incomplete_name(event->incomplete)));
    add_annotations(view, batch, event, answer);
    if (event->type <= SEA_INSTANT)
        json_object_set_new(answer, "parent", sea_place_json(view, event->parent_id));
    if (event->type == SEA_SLICE)
        json_object_set_new(answer, "states", states_json(view, event));
    if (event->type == SEA_COUNTER)
        json_object_set_new(answer, "value", value_json(&(struct sea_value){ event->value_type, .bits = event->bits }));
    if (SEA_TYPE_BIT(event->type) & SEA_KERNEL_TYPES)
        json_object_set_new(answer, "kernel", kernel_json(sea_batch_kernel(batch, event)));
    return answer;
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
