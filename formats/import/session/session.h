/* session.h: what the two halves of copying a session share: its tables (session.c), then its events. */
#pragma once

#include "formats/import/importer.h"
#include "storage/read/reader.h"

enum { SEA_MESSAGE_SORTER_BYTES = 64 << 20 };

enum sea_copied { SEA_UPID, SEA_UTID, SEA_TRACK_ID, SEA_SYMBOL_ID, SEA_STACK_ID, SEA_LABEL_ID, SEA_COPIED_COUNT };

struct sea_copy {
    struct sea_target *target;
    struct sea_writer *writer;
    struct sea_reader *reader;
    struct sea_map ids[SEA_COPIED_COUNT]; /* from the input's to the session's */
    /* Events that follow each other in the input do so in the session. Evicted chunks leave gaps between such runs. */
    struct sea_id_run {
        int64_t first_id, events, new_first_id;
    } * runs;
    uint32_t *frames;
    int64_t stack_id;
};

/* 0 for an id that the input does not define. */
static inline uint32_t sea_copied_id(const struct sea_copy *copy, enum sea_copied table, int64_t id)
{
    const uint32_t *found = sea_map_find(&copy->ids[table], &id, sizeof(id));
    return found ? *found : 0;
}

int sea_copy_events(struct sea_copy *copy, struct sea_error *error);

/* ranks.c. The job is 0 if the session has no offsets. */
struct sea_job_clock sea_find_job_clock(struct sea_reader *reader);
/* Whether the annotation makes its event a message's send, or its receive if that is a slice. Then `ts` says when. */
bool sea_is_message_end(struct sea_reader *reader, const struct sea_event *event,
                        const struct sea_annotation *annotation, int64_t *ts);
/* For each annotation of an event, whose new id is `id`. */
void sea_note_message_end(struct sea_copy *copy, const struct sea_event *event, int64_t id,
                          const struct sea_annotation *annotation);
/* After the last input: a flow for each message from one input to another. */
int sea_join_messages(struct sea_target *target, struct sea_error *error);

/* causality.c. Fills the target's clock_fixes. */
int sea_order_messages(struct sea_target *target, const char **paths, struct sea_error *error);
