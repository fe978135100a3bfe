/* Slices that any thread may end: overlapped tasks, regions, frames, modules and pauses. */
#include "daemon/ingest/private.h"

struct key {
    struct sea_id id;
    uint32_t domain, kind;
};

static struct key key_of(const struct sea_record *record)
{
    return (struct key){ record->id, sea_label_domain(record->label), record->variant };
}

static struct sea_span begin(struct sea_tap *tap, struct sea_call *call, enum sea_kind kind, int64_t ts,
                             unsigned incomplete)
{
    struct sea_span span = {
        .ts = ts,
        .label = sea_tap_label(tap, call->record.label, kind),
        .track = sea_tap_shared_track(tap, kind, sea_label_domain(call->record.label)),
        .incomplete = incomplete,
    };
    sea_track_begin_span(call->line->track, &span);
    call->subject = (struct sea_anchor){ span.id, ts, true };
    sea_tap_identify(tap, call);
    return span;
}

static void end_all(struct sea_tap *tap, struct sea_span **open, int64_t ts)
{
    SEA_EACH(span, *open)
        sea_writer_end_span(tap->writer, span, ts, SEA_NO_END);
    tap->open_spans -= arrlenu(*open);
    arrfree(*open);
    sea_map_remove(&tap->spans, open);
}

/* One key may be open several times, as with a null id. The last to begin is the first to end. */
static void open_span(struct sea_tap *tap, struct sea_call *call)
{
    if (tap->open_spans == SEA_MAX_OPEN) {
        sea_tap_diagnose(tap, "too_many_open", 1);
        end_all(tap, sea_map_first(&tap->spans), call->ts);
    }
    struct key key = key_of(&call->record);
    struct sea_span **open = sea_map_find(&tap->spans, &key, sizeof(key));
    if (open && (*open)->ts <= tap->blind_until && key.kind == SEA_SPAN_FRAME) { /* its end may have been lost */
        end_all(tap, open, tap->blind_until);
    } else if (open && key.kind == SEA_SPAN_FRAME) {
        sea_tap_ignore(tap, "duplicate_begin");
        return;
    }
    struct sea_span span = begin(tap, call, (enum sea_kind)key.kind, call->ts, 0);
    uint32_t stack = sea_tap_stack(tap, call->record.stack);
    if (stack)
        sea_tap_add_arg(tap, span.id, "stack", (struct sea_value){ SEA_STACK, .bits = stack });
    open = sea_map_find_or_add(&tap->spans, &key, sizeof(key), sizeof(void *));
    arrput(*open, span);
    tap->open_spans++;
}

static void close_span(struct sea_tap *tap, struct sea_call *call)
{
    struct key key = key_of(&call->record);
    struct sea_span **open = sea_map_find(&tap->spans, &key, sizeof(key));
    if (open) {
        struct sea_span span = arrpop(*open);
        sea_writer_end_span(tap->writer, &span, call->ts, 0);
        tap->open_spans--;
        if (!arrlen(*open))
            end_all(tap, open, call->ts);
    } else if (tap->blind_until && (sea_label_name(call->record.label) || key.kind == SEA_SPAN_FRAME)) {
        struct sea_span span =
            begin(tap, call, (enum sea_kind)key.kind, SEA_MIN(tap->blind_until, call->ts), SEA_NO_BEGIN);
        sea_writer_end_span(tap->writer, &span, call->ts, 0);
    } else {
        sea_tap_ignore(tap, "unmatched_end");
    }
}

void sea_on_span_begin(struct sea_tap *tap, struct sea_call *call)
{
    if (call->record.variant == SEA_SPAN_EVENT)
        sea_on_event_begin(tap, call);
    else
        sea_tap_defer(tap, call, call->record.variant == SEA_SPAN_GLOBAL_MARK ? sea_on_event_begin : open_span);
}

void sea_on_span_end(struct sea_tap *tap, struct sea_call *call)
{
    if (call->record.variant == SEA_SPAN_EVENT)
        sea_on_event_end(tap, call);
    else
        sea_tap_defer(tap, call, call->record.variant == SEA_SPAN_GLOBAL_MARK ? sea_on_event_end : close_span);
}

void sea_on_frame(struct sea_tap *tap, struct sea_call *call)
{
    struct sea_span span = begin(tap, call, SEA_KIND_FRAME, call->ts, 0);
    sea_writer_end_span(tap->writer, &span, sea_tap_time(tap, call->record.value), 0);
}

void sea_spans_close(struct sea_tap *tap, int64_t ts)
{
    for (struct sea_span **open; (open = sea_map_first(&tap->spans));)
        end_all(tap, open, ts);
}
