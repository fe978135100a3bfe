#include "analysis/instances.h"

#include "analysis/values.h"
#include "base/memory.h"

int sea_find_instance(struct sea_reader *reader, int64_t id, struct sea_instance *out, struct sea_error *error)
{
    const struct sea_batch *batch;
    if (sea_reader_pin(reader, id, &batch, error) < 0)
        return -1;
    *out = batch ? (struct sea_instance){ id, batch->events[id - batch->first_id] } : (struct sea_instance){ 0 };
    sea_reader_unpin(batch);
    return batch != NULL;
}

int sea_instance_args(struct sea_reader *reader, int64_t id, char **out, struct sea_error *error)
{
    const struct sea_batch *batch;
    *out = NULL;
    if (sea_reader_pin(reader, id, &batch, error) < 0)
        return -1;
    sqlite3_str *all = sqlite3_str_new(NULL);
    for (const struct sea_annotation *annotation =
             batch ? sea_batch_annotation(batch, batch->events[id - batch->first_id].first_annotation) : NULL;
         annotation; annotation = sea_batch_annotation(batch, annotation->next)) {
        if (annotation->type != SEA_ANNOTATION_ARG)
            continue;
        char *value = sea_value_text(&annotation->value);
        if (annotation->element > 1)
            sqlite3_str_appendf(all, " %s", value);
        else
            sqlite3_str_appendf(all, "%s%s=%s", sqlite3_str_length(all) ? ", " : "",
                                sea_reader_label(reader, annotation->label)->name, value);
        free(value);
    }
    *out = sea_strdup(sqlite3_str_value(all));
    sqlite3_free(sqlite3_str_finish(all));
    sea_reader_unpin(batch);
    return 0;
}

static bool is_message(const char *text)
{
    return text && strcmp(text, "message") == 0;
}

struct sea_instance sea_with_queueing(struct sea_reader *reader, const struct sea_batch *batch,
                                      const struct sea_event *slice)
{
    struct sea_instance instance = { batch->first_id + (slice - batch->events), *slice };
    if (!slice->first_annotation || !is_message(sea_reader_label(reader, slice->label)->kind))
        return instance;
    for (const struct sea_annotation *flow = sea_batch_annotation(batch, slice->first_annotation); flow;
         flow = sea_batch_annotation(batch, flow->next))
        if (flow->type == SEA_ANNOTATION_FLOW && is_message(sea_reader_label(reader, flow->label)->name))
            instance.event.ts = SEA_MIN(instance.event.ts, flow->from.ts);
    instance.event.dur = sea_event_end(slice) - instance.event.ts;
    return instance;
}
