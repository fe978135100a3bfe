/* An event's arguments, as Perfetto's debug annotations. */
#include "analysis/values.h"
#include "formats/export/perfetto/private.h"

enum { ARG_KEY_IID = 1, ARG_UINT = 3, ARG_INT = 4, ARG_REAL = 5, ARG_TEXT = 6, ARG_KEY = 10, ARG_ELEMENT = 12 };

static void put_value(char **out, const struct sea_value *value)
{
    if (value->type == SEA_INT || value->type == SEA_UINT) {
        sea_pb_int(out, value->type == SEA_INT ? ARG_INT : ARG_UINT, value->integer);
    } else if (value->type == SEA_REAL) {
        sea_pb_fixed64(out, ARG_REAL, value->bits);
    } else {
        char *text = sea_value_text(value);
        sea_pb_string(out, ARG_TEXT, text);
        free(text);
    }
}

void sea_perfetto_annotate(char **out, const char *key, struct sea_value value)
{
    if (value.type == SEA_NULL)
        return;
    size_t annotation = sea_pb_open(out, EVENT_ANNOTATION);
    sea_pb_string(out, ARG_KEY, key);
    put_value(out, &value);
    sea_pb_close(out, annotation);
}

/* Returns the array's last element. */
static const struct sea_annotation *put_elements(char **out, const struct sea_batch *batch,
                                                 const struct sea_annotation *arg)
{
    for (const struct sea_annotation *next;; arg = next) {
        size_t element = sea_pb_open(out, ARG_ELEMENT);
        put_value(out, &arg->value);
        sea_pb_close(out, element);
        if (!(next = sea_next_element(batch, arg)))
            return arg;
    }
}

/* Perfetto keeps one value for each key, so one that comes again gets a number. */
static void put_key(struct sea_perfetto *trace, int64_t event_id, const struct sea_annotation *arg)
{
    struct sea_interned *key = sea_find_interned(trace, trace->keys, arg->label);
    bool is_stray = arg->element > 1; /* the start of its array was lost */
    uint32_t uses = key && !is_stray ? sea_count_use(&key->uses, event_id) : 1;
    if (key && !is_stray && uses == 1) {
        sea_pb_int(&trace->out, ARG_KEY_IID, key->iid);
        return;
    }
    char *name = sea_export_arg_key(trace->job, is_stray ? arg : &(struct sea_annotation){ .label = arg->label });
    char *numbered = uses > 1 ? sea_asprintf("%s #%u", name, uses) : NULL;
    sea_pb_string(&trace->out, ARG_KEY, numbered ? numbered : name);
    free(numbered);
    free(name);
}

void sea_perfetto_put_args(struct sea_perfetto *trace, const struct sea_batch *batch, const struct sea_event *event)
{
    char **out = &trace->out;
    sea_perfetto_annotate(out, "incomplete", sea_text(sea_incomplete_name(event->incomplete)));
    SEA_EACH_ARG(arg, trace->job, batch, event) {
        size_t annotation = sea_pb_open(out, EVENT_ANNOTATION);
        put_key(trace, batch->first_id + (event - batch->events), arg);
        if (arg->element == 1) {
            arg = put_elements(out, batch, arg);
        } else if (arg->value.type == SEA_STACK) {
            char *frames = sea_export_arg_text(trace->job, &arg->value);
            sea_pb_string(out, ARG_TEXT, frames);
            free(frames);
        } else {
            put_value(out, &arg->value);
        }
        sea_pb_close(out, annotation);
    }
}
