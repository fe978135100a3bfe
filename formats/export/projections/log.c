/* One processor's log for Charm++ Projections.
 *
 * Processing a message is an entry method. Those cannot nest there, so one within another is, like every other slice,
 * a pair of user events. Times are whole microseconds. */
#include "analysis/values.h"
#include "formats/export/projections/private.h"

#include <inttypes.h>
#include <math.h>

enum code {
    CREATION = 1,
    BEGIN_PROCESSING = 2,
    ENQUEUE = 4,
    DEQUEUE = 5,
    BEGIN_COMPUTATION = 6,
    END_COMPUTATION = 7,
    USER_EVENT = 13,
    BEGIN_IDLE = 14,
    BEGIN_PACK = 16,
    BEGIN_UNPACK = 18,
    CREATION_BROADCAST = 20,
    CREATION_MULTICAST = 21,
    MEMORY_USAGE = 27,
    ANNOTATION = 28,
    USER_STAT = 32,
    BEGIN_USER_EVENT = 98, /* like each of the other begins, its end is the next code */
};
enum { FOR_CHARE = 2, HEADER_BYTES = 40 };

struct open_slice {
    int64_t end_ts;
    enum code code;
    uint32_t depth, name, event, source, bytes;
};

/* One that is unknown becomes the writer's own, as Projections has no number for none. */
static uint32_t processor_in(const struct projections *out, const struct sea_map *map, int64_t key)
{
    const uint32_t *processor = sea_map_find(map, &key, sizeof(key));
    return processor ? *processor : out->processor;
}

static uint32_t number_of(struct projections *out, enum list list, uint32_t label)
{
    const char *name = sea_or_empty(sea_reader_label(out->job->reader, label)->name);
    uint32_t *number = sea_map_find_or_add(&out->lists[list], name, strlen(name) + 1, sizeof(*number));
    if (!*number)
        *number = (uint32_t)sea_map_count(&out->lists[list]);
    return *number - 1;
}

/* Begins a line. Its time never falls, which the reader relies on. */
static int64_t next_line(struct projections *out, int64_t ts)
{
    out->lines++;
    return out->last_us = SEA_MAX(out->last_us, (ts - out->origin) / 1000);
}

static uint32_t size_of(const struct sea_sent *sent)
{
    return sent ? (uint32_t)SEA_MIN(sent->bytes, (uint64_t)INT32_MAX) : 0;
}

static void put_edge(struct projections *out, const struct open_slice *slice, int64_t ts, bool is_end)
{
    int64_t us = next_line(out, ts);
    fprintf(out->log, "%u ", slice->code + is_end);
    if (slice->code == BEGIN_PROCESSING) {
        out->is_processing = !is_end;
        fprintf(out->log, "%d %u %" PRId64 " %u %u %u 0%s\n", FOR_CHARE, slice->name, us, slice->event, slice->source,
                slice->bytes, is_end ? "" : " 0");
    } else if (slice->code == BEGIN_USER_EVENT) {
        fprintf(out->log, "%u %" PRId64 " %u %u %u\n", slice->name, us, slice->event, out->processor, slice->depth);
    } else {
        fprintf(out->log, "%" PRId64 " %u\n", us, out->processor);
    }
}

/* Ends the slices that are over by then, or at that depth. */
static void close_slices(struct projections *out, int64_t ts, uint32_t depth)
{
    while (arrlen(out->open) && (arrlast(out->open).end_ts < ts || arrlast(out->open).depth >= depth)) {
        struct open_slice slice = arrpop(out->open);
        put_edge(out, &slice, slice.end_ts, true);
    }
}

static void put_slice(struct projections *out, const struct sea_batch *batch, const struct sea_event *event,
                      enum sea_message_role role)
{
    struct open_slice slice = { SEA_MIN(sea_event_end(event), out->end_ts), BEGIN_USER_EVENT, event->depth };
    if (role == SEA_ROLE_PROCESSING && !out->is_processing) {
        const struct sea_sent *sent = sea_send_of(&out->sends, out->job->reader, batch, event);
        slice.code = BEGIN_PROCESSING;
        slice.name = number_of(out, ENTRIES, sent ? sent->label : event->label);
        slice.event = sent ? sent->number : 0;
        slice.source = processor_in(out, &out->by_track, sent ? sent->track : 0);
        slice.bytes = size_of(sent);
    } else if (role > SEA_ROLE_PROCESSING) {
        slice.code = role == SEA_ROLE_IDLE ? BEGIN_IDLE : role == SEA_ROLE_PACK ? BEGIN_PACK : BEGIN_UNPACK;
    } else {
        slice.name = number_of(out, EVENTS, event->label);
        slice.event = out->lines;
    }
    put_edge(out, &slice, event->ts, false);
    arrput(out->open, slice);
}

static void put_send(struct projections *out, const struct sea_batch *batch, const struct sea_event *event)
{
    const struct sea_sent *sent = sea_send_of(&out->sends, out->job->reader, batch, event);
    const struct sea_annotation *to = sea_find_arg(out->job->reader, batch, event, "to");
    enum code code = !to                          ? CREATION
                     : to->value.type == SEA_TEXT ? CREATION_BROADCAST
                     : to->element                ? CREATION_MULTICAST
                                                  : CREATION;
    fprintf(out->log, "%u %d %u %" PRId64 " %u %u %u 0", code, FOR_CHARE, number_of(out, ENTRIES, event->label),
            next_line(out, event->ts), sent ? sent->number : 0, out->processor, size_of(sent));
    size_t count = 0;
    for (const struct sea_annotation *each = to; code == CREATION_MULTICAST && each;
         each = sea_next_element(batch, each))
        count++;
    if (code != CREATION)
        fprintf(out->log, " %zu", code == CREATION_BROADCAST ? arrlenu(out->processors) : count);
    for (; count--; to = sea_next_element(batch, to))
        fprintf(out->log, " %u", processor_in(out, &out->by_rank, to->value.integer));
    fputc('\n', out->log);
}

static void put_instant(struct projections *out, const struct sea_batch *batch, const struct sea_event *event,
                        enum sea_message_role role)
{
    struct sea_reader *reader = out->job->reader;
    const struct sea_annotation *annotation =
        is_named(out, event->label, "note") ? sea_find_arg(reader, batch, event, "note") : NULL;
    if (role == SEA_ROLE_SEND) {
        put_send(out, batch, event);
    } else if (role != SEA_ROLE_NONE) {
        const struct sea_sent *sent = sea_send_of(&out->sends, reader, batch, event);
        fprintf(out->log, "%d %d %" PRId64 " %u %u\n", role == SEA_ROLE_ENQUEUE ? ENQUEUE : DEQUEUE, FOR_CHARE,
                next_line(out, event->ts), sent ? sent->number : 0,
                processor_in(out, &out->by_track, sent ? sent->track : 0));
    } else if (annotation && annotation->value.type == SEA_TEXT) {
        char *text = plain(sea_value_text(&annotation->value));
        fprintf(out->log, "%d %" PRId64 " %zu %s\n", ANNOTATION, next_line(out, event->ts), strlen(text), text);
        free(text);
    } else {
        int64_t us = next_line(out, event->ts);
        fprintf(out->log, "%d %u %" PRId64 " %u %u\n", USER_EVENT, number_of(out, EVENTS, event->label), us, out->lines,
                out->processor);
    }
}

static void put_counter(struct projections *out, const struct sea_event *event)
{
    struct sea_value value = { event->value_type, .bits = event->bits };
    double real = sea_sample_real(event);
    if (!isfinite(real))
        out->job->state->omitted[SEA_CONTENT_NUMBERS]++;
    else if (value.type == SEA_UINT && is_named(out, event->label, "memory usage"))
        fprintf(out->log, "%d %" PRIu64 " %" PRId64 "\n", MEMORY_USAGE, SEA_MIN(value.bits, (uint64_t)INT64_MAX),
                next_line(out, event->ts));
    else
        fprintf(out->log, "%d %" PRId64 " -1.0 %.17g %u %u\n", USER_STAT, next_line(out, event->ts), real,
                out->processor, number_of(out, STATS, event->label));
}

static void put_batch(struct projections *out, const struct sea_batch *batch)
{
    SEA_EACH(event, batch->events) {
        if (!(SEA_TYPE_BIT(event->type) & SEA_DRAWN_TYPES) || !sea_export_wants(out->job, event) ||
            (event->type == SEA_SLICE && event->track != sea_track_of(batch->first_id)))
            continue;
        close_slices(out, event->ts, event->type == SEA_SLICE ? event->depth : UINT32_MAX);
        if (event->type == SEA_COUNTER)
            put_counter(out, event);
        else
            (event->type == SEA_SLICE ? put_slice : put_instant)(out, batch, event,
                                                                 sea_message_role(out->job->reader, event));
    }
}

static bool is_current_track(void *context, uint32_t track)
{
    const struct projections *out = context;
    return track == out->processors[out->processor].track;
}

int sea_projections_log(struct projections *out, struct sea_error *error)
{
    out->last_us = out->lines = 0;
    fprintf(out->log, "%*s\n%d %" PRId64 "\n", HEADER_BYTES, "", BEGIN_COMPUTATION, next_line(out, out->origin));
    struct sea_scan *scan = sea_scan_start(out->job->reader, out->job->window, (SEA_TYPE_BIT(SEA_COUNTER) << 1) - 1);
    sea_scan_only_tracks(scan, is_current_track, out);
    const struct sea_batch *batch;
    int rc;
    while ((rc = sea_scan_next(scan, &batch, error)) > 0 &&
           (rc = sea_export_go_on(
                out->job, (out->processor + sea_scan_progress(scan)) / (double)arrlen(out->processors), error)) == 0)
        put_batch(out, batch);
    sea_scan_end(scan);
    close_slices(out, INT64_MAX, 0);
    fprintf(out->log, "%d %" PRId64 "\n", END_COMPUTATION, next_line(out, out->end_ts));
    if (fseek(out->log, 0, SEEK_SET) == 0)
        fprintf(out->log, "PROJECTIONS-RECORD %u", out->lines);
    return rc;
}
