/* Charm++ Projections' logs: one .sts file of names, and a .log for each processor, which for us is a thread.
 *
 * Processing a message is an entry method. Those cannot nest there, so one within another is, like every other slice,
 * a pair of user events. Times are whole microseconds. */
#include "storage/export/job.h"

#include "base/memory.h"
#include "storage/analysis/messages.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <sys/stat.h>

#define SIGNATURE "PROJECTIONS" /* begins both kinds of file */
#define BASE_NAME "seatrace-run"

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
    NOTE = 28,
    USER_STAT = 32,
    BEGIN_USER_EVENT = 98, /* like each of the other begins, its end is the next code */
};
enum { FOR_CHARE = 2, HEADER_BYTES = 40 };
enum list { ENTRIES, EVENTS, STATS, LIST_COUNT };

struct processor {
    int64_t rank;
    uint32_t upid, track;
};

struct open_slice {
    int64_t end_ts;
    enum code code;
    uint32_t depth, name, event, source, bytes;
};

struct projections {
    const struct sea_export *job;
    struct sea_sends sends;
    struct processor *processors;
    struct sea_map by_track, by_rank; /* uint32_t: a processor */
    struct sea_map lists[LIST_COUNT]; /* uint32_t: a name's number, from 1 on */
    int64_t origin, end_ts;

    /* Of the log that is being written. */
    FILE *log;
    uint32_t processor, lines;
    int64_t last_us;
    struct open_slice *open;
    bool is_processing;
};

static void add_processor(void *context, const struct sea_track_info *track, const char *name)
{
    (void)name;
    struct projections *out = context;
    struct processor processor = { 0, track->upid, track->id };
    if (!track->utid)
        return;
    processor.rank = sea_rank_of(&out->sends, out->job->reader, processor.upid);
    arrput(out->processors, processor);
}

static int by_rank(const void *left, const void *right)
{
    const struct processor *a = left, *b = right;
    if (a->rank != b->rank)
        return (uint64_t)a->rank < (uint64_t)b->rank ? -1 : 1;
    return a->upid != b->upid ? (a->upid < b->upid ? -1 : 1) : (a->track > b->track) - (a->track < b->track);
}

/* One that is unknown becomes the writer's own, as Projections has no number for none. */
static uint32_t processor_in(const struct projections *out, const struct sea_map *map, int64_t key)
{
    const uint32_t *processor = sea_map_find(map, &key, sizeof(key));
    return processor ? *processor : out->processor;
}

/* Text in a line of ASCII, without the quotes that would end a name. The caller frees it. */
static char *plain(char *text)
{
    for (char *at = text; *at; at++)
        *at = (char)(*at == '"' ? '\'' : *at >= ' ' && *at <= '~' ? *at : '?');
    return text;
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
    const struct sea_note *to = sea_find_arg(out->job->reader, batch, event, "to");
    enum code code = !to                          ? CREATION
                     : to->value.type == SEA_TEXT ? CREATION_BROADCAST
                     : to->element                ? CREATION_MULTICAST
                                                  : CREATION;
    fprintf(out->log, "%u %d %u %" PRId64 " %u %u %u 0", code, FOR_CHARE, number_of(out, ENTRIES, event->label),
            next_line(out, event->ts), sent ? sent->number : 0, out->processor, size_of(sent));
    size_t count = 0;
    for (const struct sea_note *each = to; code == CREATION_MULTICAST && each; each = sea_next_element(batch, each))
        count++;
    if (code != CREATION)
        fprintf(out->log, " %zu", code == CREATION_BROADCAST ? arrlenu(out->processors) : count);
    for (; count--; to = sea_next_element(batch, to))
        fprintf(out->log, " %u", processor_in(out, &out->by_rank, to->value.integer));
    fputc('\n', out->log);
}

static bool is_named(const struct projections *out, uint32_t label, const char *name)
{
    return strcmp(sea_or_empty(sea_reader_label(out->job->reader, label)->name), name) == 0;
}

static void put_instant(struct projections *out, const struct sea_batch *batch, const struct sea_event *event,
                        enum sea_message_role role)
{
    struct sea_reader *reader = out->job->reader;
    const struct sea_note *note =
        is_named(out, event->label, "note") ? sea_find_arg(reader, batch, event, "note") : NULL;
    if (role == SEA_ROLE_SEND) {
        put_send(out, batch, event);
    } else if (role != SEA_ROLE_NONE) {
        const struct sea_sent *sent = sea_send_of(&out->sends, reader, batch, event);
        fprintf(out->log, "%d %d %" PRId64 " %u %u\n", role == SEA_ROLE_ENQUEUE ? ENQUEUE : DEQUEUE, FOR_CHARE,
                next_line(out, event->ts), sent ? sent->number : 0,
                processor_in(out, &out->by_track, sent ? sent->track : 0));
    } else if (note && note->value.type == SEA_TEXT) {
        char *text = plain(sea_value_text(&note->value));
        fprintf(out->log, "%d %" PRId64 " %zu %s\n", NOTE, next_line(out, event->ts), strlen(text), text);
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
    double real = value.type == SEA_REAL   ? value.real
                  : value.type == SEA_UINT ? (double)value.bits
                                           : (double)value.integer;
    if (!isfinite(real))
        out->job->state->omitted[SEA_OMITTED_NUMBERS]++;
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
        if (event->type > SEA_COUNTER || !sea_export_wants(out->job, event) ||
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

/* What no log will have: all that is not on a thread, and the flows that are no message. */
static int count_omissions(void *context, const struct sea_batch *batch, struct sea_error *error)
{
    (void)error;
    struct projections *out = context;
    const int64_t track = sea_track_of(batch->first_id);
    bool has_log = sea_map_find(&out->by_track, &track, sizeof(track));
    SEA_EACH(event, batch->events)
        if (event->type <= SEA_COUNTER && sea_export_wants(out->job, event))
            out->job->state->omitted[SEA_OMITTED_SLICES + event->type] +=
                !has_log || (event->type == SEA_SLICE && event->track != track);
    SEA_EACH(note, batch->notes)
        if (note->type == SEA_NOTE_FLOW && sea_export_wants_flow(out->job, note))
            out->job->state->omitted[SEA_OMITTED_FLOWS] += !is_named(out, note->label, "message");
    return 0;
}

static FILE *create(const struct projections *out, char *name, struct sea_error *error)
{
    char *path = sea_asprintf("%s/" BASE_NAME "%s", out->job->path, name);
    FILE *file = fopen(path, "w");
    if (!file)
        sea_error_set(error, "cannot write %s: %s; choose another place with -o", path, strerror(errno));
    free(path);
    free(name);
    return file;
}

static int finish(FILE *file, struct sea_error *error)
{
    bool has_failed = ferror(file);
    return fclose(file) == 0 && !has_failed
               ? 0
               : sea_fail(error, "cannot write the logs: %s; choose another place with -o", strerror(errno));
}

static bool is_current_track(void *context, uint32_t track)
{
    const struct projections *out = context;
    return track == out->processors[out->processor].track;
}

static int write_log(struct projections *out, struct sea_error *error)
{
    if (!(out->log = create(out, sea_asprintf(".%u.log", out->processor), error)))
        return -1;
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
    return finish(out->log, rc < 0 ? &(struct sea_error){ 0 } : error) < 0 ? -1 : rc;
}

static int write_names(const struct projections *out, struct sea_error *error)
{
    static const char *const totals[] = { "EPS", "EVENTS", "STATS" }, *const words[] = { "ENTRY CHARE", "EVENT",
                                                                                         "STAT" };
    FILE *file = create(out, sea_strdup(".sts"), error);
    if (!file)
        return -1;
    fprintf(file,
            "PROJECTIONS_ID\nVERSION 11.0\nMACHINE \"seatrace\"\nPROCESSORS %zu\nTOTAL_CHARES 1\nTOTAL_MSGS 1\n"
            "TOTAL_PSEUDOS 0\nCHARE 0 \"messages\" 0\nMESSAGE 0 0\n",
            arrlenu(out->processors));
    for (enum list list = ENTRIES; list < LIST_COUNT; list++) {
        fprintf(file, "TOTAL_%s %zu\n", totals[list], sea_map_count(&out->lists[list]));
        for (const uint32_t *number = sea_map_first(&out->lists[list]); number; number = sea_map_next(number)) {
            char *name = plain(sea_strdup(sea_map_key(number)));
            /* The reader goes on past the end of an entry whose name has only an opening parenthesis. */
            if (list == ENTRIES)
                fprintf(file, "%s %u \"%s%s\" 0 0\n", words[list], *number - 1, name[strspn(name, " ")] ? name : "?",
                        strchr(name, '(') && !strchr(name, ')') ? ")" : "");
            else
                fprintf(file, "%s %u %s\n", words[list], *number - 1, name);
            free(name);
        }
    }
    fputs("END\n", file);
    return finish(file, error);
}

static int write_all(struct projections *out, struct sea_error *error)
{
    if (sea_find_sends(out->job->reader, NULL, &out->sends, error) < 0 ||
        sea_export_each_thread(out->job, add_processor, out, error) < 0)
        return -1;
    if (out->processors)
        qsort(out->processors, arrlenu(out->processors), sizeof(*out->processors), by_rank);
    for (uint32_t i = (uint32_t)arrlenu(out->processors); i--;) {
        const int64_t track = out->processors[i].track, rank = out->processors[i].rank;
        *(uint32_t *)sea_map_find_or_add(&out->by_track, &track, sizeof(track), sizeof(i)) = i;
        *(uint32_t *)sea_map_find_or_add(&out->by_rank, &rank, sizeof(rank), sizeof(i)) = i;
    }
    int rc = sea_export_scan(out->job, count_omissions, out, error);
    for (; rc == 0 && out->processor < arrlenu(out->processors); out->processor++)
        rc = write_log(out, error);
    return rc < 0 ? -1 : write_names(out, error);
}

bool sea_is_projections_file(const char *folder, const char *name)
{
    char *path = sea_asprintf("%s/%s", folder, name), start[sizeof(SIGNATURE)] = "";
    struct stat status;
    FILE *file =
        strncmp(name, BASE_NAME ".", strlen(BASE_NAME ".")) == 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode)
            ? fopen(path, "r")
            : NULL;
    bool is_ours = file && fgets(start, sizeof(start), file) && strcmp(start, SIGNATURE) == 0;
    if (file)
        fclose(file);
    free(path);
    return is_ours;
}

int sea_export_projections(const struct sea_export *job, struct sea_error *error)
{
    struct projections out = { job, .origin = SEA_MAX(sea_reader_origin(job->reader), job->window.from),
                               .end_ts = SEA_MIN(sea_reader_summary(job->reader)->end_ts, job->window.to) };
    int rc = write_all(&out, error);
    sea_sends_release(&out.sends);
    for (enum list list = ENTRIES; list < LIST_COUNT; list++)
        sea_map_clear(&out.lists[list]);
    sea_map_clear(&out.by_track);
    sea_map_clear(&out.by_rank);
    arrfree(out.processors);
    arrfree(out.open);
    return rc;
}
