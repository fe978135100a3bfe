/* job.h: what the formats share: which events are wanted, what was left out, and the output. */
#pragma once

#include "analysis/selection.h"
#include "formats/export/export.h"
#include "formats/export/text_cache.h"

/* What a format may leave out, beside whole types of events, with the words for one and for several. */
#define SEA_OTHER_CONTENTS(X) \
    X(ARGS, "argument", "arguments") \
    X(FLOWS, "flow", "flows") \
    X(LOSSES, "mark of lost events", "marks of lost events") \
    X(NUMBERS, "counter sample out of range", "counter samples out of range")

/* The numbers continue those of enum sea_event_type. */
#define SEA_AS_CONTENT(id, one, many) SEA_CONTENT_##id,
enum { SEA_LAST_EVENT_TYPE = SEA_EVENT_TYPE_COUNT - 1, SEA_OTHER_CONTENTS(SEA_AS_CONTENT) SEA_CONTENT_COUNT };
#define SEA_CONTENT(id) (1U << SEA_CONTENT_##id)

#define SEA_DRAWN_TYPES (SEA_TYPE_BIT(SEA_SLICE) | SEA_TYPE_BIT(SEA_INSTANT) | SEA_TYPE_BIT(SEA_COUNTER))
#define SEA_ARGS_FLOWS_LOSSES (SEA_CONTENT(ARGS) | SEA_CONTENT(FLOWS) | SEA_CONTENT(LOSSES))
/* For a format that copies whatever the session has, and so needs no change for a new type. */
#define SEA_ALL_CONTENTS (~0U)

enum { SEA_CACHED_CHOICES = 4096, SEA_FLUSH_BYTES = 256 << 10 };

struct sea_export_state {
    struct sea_selection selection;
    bool is_filtered; /* by more than the window */
    bool is_part;     /* of the session, in any way */
    bool has_tallied;
    uint64_t events; /* of a part, as a ledger counts them but for arguments */
    const struct sea_format *format;
    unsigned omits; /* a bit for each type or other content that is counted as left out */
    uint64_t omitted[SEA_CONTENT_COUNT], bytes;
    uint64_t defused; /* texts that a spreadsheet would have run as formulas */
    struct z_stream_s *deflater;
    struct sea_export_choice {
        uint32_t id;
        bool is_set, is_wanted;
    } labels[SEA_CACHED_CHOICES], tracks[SEA_CACHED_CHOICES];
};

/* Fails for a session that has only statistics. */
int sea_export_need_events(const struct sea_export *job, struct sea_error *error);

bool sea_export_wants_process(const struct sea_export *job, uint32_t upid);
bool sea_export_wants_track(const struct sea_export *job, uint32_t id);
bool sea_export_passes_filters(const struct sea_export *job, const struct sea_event *event);

/* For an event of a batch whose track is wanted. */
SEA_HOT bool sea_export_wants(const struct sea_export *job, const struct sea_event *event)
{
    return event->ts <= job->window.to && sea_event_end(event) >= job->window.from &&
           (!job->state->is_filtered || sea_export_passes_filters(job, event));
}

/* For any event. One that cannot be read is not wanted. */
bool sea_export_wants_id(const struct sea_export *job, int64_t id);
/* A flow needs both of its ends. */
bool sea_export_wants_flow(const struct sea_export *job, const struct sea_annotation *annotation);

typedef int sea_batch_visitor(void *context, const struct sea_batch *batch, struct sea_error *error);
/* Visits the batches of the wanted tracks, in no order of time, and tallies them. */
int sea_export_scan(const struct sea_export *job, sea_batch_visitor *visit, void *context, struct sea_error *error);
/* Visits the wanted samples of CPU time, thread by thread in runs, without a tally. */
int sea_export_each_sample(const struct sea_export *job, void (*visit)(void *context, const struct sea_event *sample),
                           void *context, struct sea_error *error);
/* Once for each batch: counts the wanted events, and what the format omits from them. */
void sea_export_tally(const struct sea_export *job, const struct sea_batch *batch);
/* Reports progress. Fails once the user has interrupted the export or its output has failed. */
int sea_export_go_on(const struct sea_export *job, double done, struct sea_error *error);

/* The wanted arguments of an event. */
const struct sea_annotation *sea_export_arg_from(const struct sea_export *job, const struct sea_batch *batch,
                                                 uint32_t number);
#define SEA_EACH_ARG(arg, job, batch, event) \
    for (const struct sea_annotation *arg = sea_export_arg_from(job, batch, (event)->first_annotation); arg; \
         arg = sea_export_arg_from(job, batch, arg->next))
/* The argument that continues this one's array, or NULL. */
const struct sea_annotation *sea_next_element(const struct sea_batch *batch, const struct sea_annotation *arg);

/* How often the last event that used a key did so. */
struct sea_key_uses {
    int64_t event_id;
    uint32_t count;
};

static inline uint32_t sea_count_use(struct sea_key_uses *uses, int64_t event_id)
{
    *uses = (struct sea_key_uses){ event_id, uses->event_id == event_id ? uses->count + 1 : 1 };
    return uses->count;
}

/* The caller frees the text. A key is as in SQL, with its index in an array. A stack is text, a line for each frame. */
char *sea_export_arg_key(const struct sea_export *job, const struct sea_annotation *arg);
char *sea_export_arg_text(const struct sea_export *job, const struct sea_value *value);

/* Writes out the array and empties it. */
void sea_export_write(const struct sea_export *job, char **out);

SEA_HOT void sea_export_flush(const struct sea_export *job, char **out)
{
    if (arrlenu(*out) >= SEA_FLUSH_BYTES)
        sea_export_write(job, out);
}

typedef void sea_row_visitor(void *context, sqlite3_stmt *row);
int sea_export_each_row(const struct sea_export *job, const char *sql, sea_row_visitor *visit, void *context,
                        struct sea_error *error);

static inline const char *sea_column_text(sqlite3_stmt *row, int column)
{
    return (const char *)sqlite3_column_text(row, column);
}

static inline const char *sea_or_empty(const char *text)
{
    return text ? text : "";
}

/* A stretch in which events were lost, or in which a thread waited so that none would be. */
struct sea_gap {
    const char *name, *reason;
    int64_t ts, end_ts;
    struct sea_value events, tid, skipped_ns; /* integers or null */
    struct sea_track_info process;
    bool is_loss;
};
/* The wanted ones, by time. */
int sea_export_each_gap(const struct sea_export *job, void (*visit)(void *context, const struct sea_gap *gap),
                        void *context, struct sea_error *error);

/* The wanted processes, which have no track id, or the tracks on which slices nest. A name may be NULL. */
typedef void sea_owner_visitor(void *context, const struct sea_track_info *owner, const char *name);
int sea_export_each_process(const struct sea_export *job, sea_owner_visitor *visit, void *context,
                            struct sea_error *error);
int sea_export_each_thread(const struct sea_export *job, sea_owner_visitor *visit, void *context,
                           struct sea_error *error);

/* Viewers merge equal numbers, so a reused or missing pid or tid is replaced by a made-up one. */
int64_t sea_shown_pid(const struct sea_track_info *track);
int64_t sea_shown_tid(const struct sea_track_info *track);
/* A custom track is shown without its thread, as its slices need not nest with the thread's own. */
struct sea_track_info sea_shown_track(struct sea_reader *reader, uint32_t id);
/* A track's name with that of its group. The caller frees it. */
char *sea_track_title(struct sea_reader *reader, uint32_t id);

/* What to add to the session's times, for a format that has no negative ones. Logs it, unless it is 0. */
int64_t sea_export_shift(const struct sea_export *job);
int64_t sea_export_wall_ns(const struct sea_export *job, int64_t ts);
