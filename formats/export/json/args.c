/* An event's arguments, as the "args" object. */
#include "formats/export/json/private.h"

static void put_stack(struct sea_json *json, const struct sea_value *value)
{
    char *lines = sea_export_arg_text(json->job, value);
    arrput(json->out, '[');
    for (char *rest = lines, *line; (line = strtok_r(rest, "\n", &rest));) {
        sea_append_text(&json->out, line == lines ? "" : ",");
        sea_json_string(&json->out, line);
    }
    arrput(json->out, ']');
    free(lines);
}

/* A key that comes again gets a number, as JSON readers keep only one value for each. */
static void put_key(struct sea_json *json, int64_t event_id, const struct sea_annotation *annotation)
{
    struct sea_json_label *key = sea_json_label(json, annotation->label);
    sea_append_text(&json->out, ",\"");
    sea_json_put_name(json, key);
    if (annotation->element > 1) { /* the start of its array was lost */
        arrput(json->out, '[');
        sea_json_int(&json->out, annotation->element - 1);
        arrput(json->out, ']');
    } else if (sea_count_use(&key->uses, event_id) > 1) {
        sea_append_text(&json->out, " #");
        sea_json_int(&json->out, key->uses.count);
    }
    sea_append_text(&json->out, "\":");
}

/* Returns the array's last element. */
static const struct sea_annotation *put_array(struct sea_json *json, const struct sea_batch *batch,
                                              const struct sea_annotation *annotation)
{
    for (char separator = '[';; separator = ',') {
        arrput(json->out, separator);
        sea_json_value(&json->out, &annotation->value);
        const struct sea_annotation *next = sea_next_element(batch, annotation);
        if (!next)
            break;
        annotation = next;
    }
    arrput(json->out, ']');
    return annotation;
}

void sea_json_args(struct sea_json *json, const struct sea_batch *batch, const struct sea_event *event)
{
    static const char opening[] = ",\"args\":";
    const struct sea_json_label *label = sea_json_label(json, event->label);
    if (!event->first_annotation && !event->incomplete && !arrlenu(label->args))
        return;

    /* Every member is written after a comma, and the first comma then becomes the brace. */
    sea_append_text(&json->out, opening);
    size_t start = arrlenu(json->out);
    sea_append_array(&json->out, label->args);
    if (event->incomplete) {
        sea_append_text(&json->out, ",\"incomplete\":");
        sea_json_string(&json->out, sea_incomplete_name(event->incomplete));
    }
    SEA_EACH_ARG(annotation, json->job, batch, event) {
        put_key(json, batch->first_id + (event - batch->events), annotation);
        if (annotation->element == 1)
            annotation = put_array(json, batch, annotation);
        else if (annotation->value.type == SEA_STACK)
            put_stack(json, &annotation->value);
        else
            sea_json_value(&json->out, &annotation->value);
    }
    if (arrlenu(json->out) == start) {
        arrsetlen(json->out, start - strlen(opening));
        return;
    }
    json->out[start] = '{';
    arrput(json->out, '}');
}
