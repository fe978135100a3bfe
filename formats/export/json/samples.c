/* Samples of CPU time in JSON. The format has two places for them: the member "samples", which makes speedscope show
 * nothing else, and events of the phase P, which it ignores. So they are events only in a session that has slices. */
#include "formats/export/json/private.h"

#include "base/os.h"
#include "storage/read/stacks.h"

#include <inttypes.h>

struct pass {
    struct sea_json *json;
    bool as_events;
    uint64_t count;
};

static void put_thread_name(void *context, sqlite3_stmt *row)
{
    struct sea_json *json = context;
    uint32_t id = (uint32_t)sqlite3_column_int64(row, 0);
    if (!sea_export_wants_track(json->job, id))
        return;
    sea_json_open_event(json, "M", json->origin);
    sea_json_place(&json->out, sea_reader_track(json->job->reader, id));
    sea_append_text(&json->out, ",\"name\":\"thread_name\",\"args\":{\"name\":");
    sea_json_string(&json->out, sea_column_text(row, 1));
    sea_append_text(&json->out, "}}");
    sea_json_flush(json);
}

static void put_sample(void *context, const struct sea_event *sample)
{
    struct pass *pass = context;
    struct sea_json *json = pass->json;
    if (pass->as_events) {
        sea_json_open_event(json, "P", sample->ts);
    } else {
        sea_append_text(&json->out, pass->count ? ",\n{\"ts\":" : ",\n\"samples\":[\n{\"ts\":");
        sea_json_time(&json->out, sample->ts - json->origin);
    }
    pass->count++;
    sea_json_place(&json->out, sea_reader_track(json->job->reader, sample->track));
    sea_append_format(&json->out, ",\"name\":\"cpu\",\"cat\":\"sample\",\"sf\":%" PRIu32 ",\"weight\":%" PRId64 "}",
                      sample->stack, sample->weight);
    sea_json_flush(json);
    for (uint32_t id = sample->stack; !sea_map_find(&json->stacks, &id, sizeof(id));) {
        sea_map_add(&json->stacks, &id, sizeof(id), 0);
        uint32_t caller = sea_reader_stack(json->job->reader, id).caller;
        id = caller ? caller : id;
    }
}

int sea_json_sample_events(struct sea_json *json, struct sea_error *error)
{
    if (sea_export_each_row(
            json->job,
            "SELECT k.id, t.name FROM track k JOIN thread t USING (utid) WHERE k.kind = '" SEA_SAMPLE_TRACK "'"
            " AND t.name NOTNULL AND utid NOT IN (SELECT utid FROM track WHERE kind = 'thread' AND utid)",
            put_thread_name, json, error) < 0)
        return -1;
    return json->has_sample_events ? sea_export_each_sample(json->job, put_sample, &(struct pass){ json, true }, error)
                                   : 0;
}

static void put_frame(struct sea_json *json, uint32_t id)
{
    struct sea_stack_node node = sea_reader_stack(json->job->reader, id);
    const struct sea_symbol_info *symbol = sea_reader_symbol(json->job->reader, node.symbol);
    sea_append_format(&json->out, "\n\"%" PRIu32 "\":{\"name\":", id);
    sea_json_string(&json->out, symbol->name);
    sea_append_text(&json->out, ",\"category\":");
    sea_json_string(&json->out, sea_file_name(sea_or_empty(symbol->module)));
    if (node.caller)
        sea_append_format(&json->out, ",\"parent\":%" PRIu32, node.caller);
    arrput(json->out, '}');
    sea_json_flush(json);
}

int sea_json_sample_members(struct sea_json *json, struct sea_error *error)
{
    struct pass pass = { json };
    if (!json->has_sample_events && sea_export_each_sample(json->job, put_sample, &pass, error) < 0)
        return -1;
    if (pass.count)
        sea_append_text(&json->out, "\n]");
    for (const void *first = sea_map_first(&json->stacks), *stack = first; stack; stack = sea_map_next(stack)) {
        sea_append_text(&json->out, stack == first ? ",\n\"stackFrames\":{" : ",");
        put_frame(json, *(const uint32_t *)sea_map_key(stack));
    }
    if (sea_map_count(&json->stacks))
        sea_append_text(&json->out, "\n}");
    return 0;
}
