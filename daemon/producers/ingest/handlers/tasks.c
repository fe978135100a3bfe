/* What goes straight onto a line: nested tasks, markers and counter samples. */
#include "daemon/producers/ingest/private.h"

#include "proto/diagnostics.h"

static bool is_on_thread(const struct sea_call *call)
{
    return call->line == &call->strand->line;
}

void sea_on_task_begin(struct sea_tap *tap, struct sea_call *call)
{
    struct sea_line *line = call->line;
    if (sea_track_depth(line->track) >= SEA_MAX_DEPTH) {
        line->too_deep++;
        sea_tap_refuse(tap, "too_deep");
        return;
    }
    call->strand->nesting_changes += is_on_thread(call);
    line->latest_begin = sea_track_depth(line->track) ? SEA_MAX(line->latest_begin, call->ts) : call->ts;
    int64_t id = sea_track_begin(line->track, call->ts, sea_tap_task_label(tap, call->record.label), 0);
    if (call->strand->attributes && is_on_thread(call))
        sea_attributes_stamp(call->strand, id);
    if (!call->record.fields)
        return;
    sea_tap_add_stack(tap, id, call->record.stack);
    call->subject = (struct sea_anchor){ id, call->ts, false };
    sea_tap_identify(tap, call);
}

void sea_on_task_end(struct sea_tap *tap, struct sea_call *call)
{
    struct sea_line *line = call->line;
    struct sea_strand *strand = call->strand;
    const struct sea_frame *top = sea_track_top(line->track);
    strand->nesting_changes += is_on_thread(call);
    if (line->too_deep) {
        line->too_deep--;
        sea_tap_refuse(tap, "too_deep");
    } else if (is_on_thread(call) && strand->unnamed && sea_track_depth(line->track) == strand->unnamed_above) {
        strand->unnamed--;
        sea_tap_ignore(tap, "too_deep");
    } else if (top) {
        if (call->ts < top->ts)
            sea_tap_diagnose(tap, "bad_clock", 1);
        sea_track_end(line->track, SEA_MAX(call->ts, top->ts), call->ts < top->ts ? SEA_NO_END : 0);
    } else {
        sea_tap_ignore(tap, "unmatched_end");
    }
}

void sea_on_marker(struct sea_tap *tap, struct sea_call *call)
{
    uint32_t label = sea_tap_label(tap, call->record.label, sea_kind_of_reach(call->record.variant));
    call->line->last_marker = sea_track_instant(call->line->track, call->ts, label);
    call->subject = (struct sea_anchor){ call->line->last_marker, call->ts, call->record.variant <= SEA_REACH_PROCESS };
    sea_tap_identify(tap, call);
}

void sea_on_mismatch(struct sea_tap *tap, struct sea_call *call)
{
    const struct sea_record *record = &call->record;
    int64_t id = sea_track_instant(call->line->track, call->ts,
                                   sea_writer_label(tap->writer, SEA_MISMATCH_NAME, NULL, "thread", 0));
    sea_tap_add_arg(tap, id, "open", sea_text(sea_tap_defined(tap, SEA_DEFINE_STRING, sea_label_name(record->label))));
    sea_tap_add_arg(tap, id, "ended", sea_wire_value(SEA_WIRE_TEXT, 0, record->data, record->data_bytes));
    sea_tap_diagnose(tap, "mismatched_end", 1);
}

void sea_on_counter(struct sea_tap *tap, struct sea_call *call)
{
    const struct sea_naming *counter = sea_tap_naming(tap, call->record.label, SEA_KIND_COUNTER);
    if (counter->track)
        sea_track_counter(call->line->track, call->ts, counter->label, counter->track,
                          (struct sea_value){ counter->type, .bits = call->record.value });
    else
        sea_tap_ignore(tap, "unknown_id");
}

void sea_line_cut(struct sea_line *line, uint32_t depth, int64_t ts)
{
    while (sea_track_depth(line->track) > depth)
        sea_track_end(line->track, SEA_MAX(ts, sea_track_top(line->track)->ts), SEA_NO_END);
    line->too_deep = 0;
    line->last_marker = line->last_loose = 0;
}

void sea_on_custom_track(struct sea_tap *tap, struct sea_call *call)
{
    uint32_t id = call->record.track;
    const struct sea_track_definition *definition = sea_tap_defined(tap, SEA_DEFINE_TRACK, id);
    if (!definition || tap->is_malformed) {
        sea_tap_ignore(tap, "unknown_id");
        return;
    }
    call->line = sea_map_find_or_add(&tap->custom_lines, &id, sizeof(id), sizeof(*call->line));
    if (!call->line->track)
        call->line->track = sea_track_open(
            tap->writer,
            sea_tap_add_track(tap, &tap->owner, "custom", sea_tap_defined(tap, SEA_DEFINE_STRING, definition->name),
                              sea_tap_defined(tap, SEA_DEFINE_STRING, definition->group_name)));
    sea_tap_dispatch(tap, call);
}

void sea_custom_lines_cut(struct sea_tap *tap, int64_t ts)
{
    for (struct sea_line *line = sea_map_first(&tap->custom_lines); line; line = sea_map_next(line))
        sea_line_cut(line, 0, ts);
}

void sea_custom_lines_close(struct sea_tap *tap, int64_t ts)
{
    sea_custom_lines_cut(tap, ts);
    for (struct sea_line *line = sea_map_first(&tap->custom_lines); line; line = sea_map_next(line))
        sea_track_close(line->track, ts);
    sea_map_clear(&tap->custom_lines);
}
