/* messages.h: the messages that seatrace.h describes. They are joined by their ids and not by flows, so that the two
 * ends may have been recorded apart and imported together. */
#pragma once

#include "analysis/distribution.h"
#include "analysis/selection.h"
#include "analysis/values.h"
#include "base/map.h"

enum sea_message_role {
    SEA_ROLE_NONE,
    SEA_ROLE_SEND,
    SEA_ROLE_ENQUEUE,
    SEA_ROLE_DEQUEUE,
    SEA_ROLE_PROCESSING,
    SEA_ROLE_PACK,
    SEA_ROLE_UNPACK,
    SEA_ROLE_IDLE,
};
enum sea_message_role sea_message_role(struct sea_reader *reader, const struct sea_event *event);

struct sea_sent {
    int64_t ts;
    uint64_t bytes;
    uint32_t label, track, upid;
    uint32_t number; /* among all sends, from 1 on */
};

/* Empty when zeroed. */
struct sea_sends {
    struct sea_map by_id; /* struct sea_sent; of an id that was used again, the last */
    uint32_t count;
};
int sea_find_sends(struct sea_reader *reader, bool (*progress)(double done), struct sea_sends *sends,
                   struct sea_error *error);
/* The send of the message that an event is about, or NULL. */
const struct sea_sent *sea_send_of(const struct sea_sends *sends, struct sea_reader *reader,
                                   const struct sea_batch *batch, const struct sea_event *event);
void sea_sends_release(struct sea_sends *sends);

/* Sums over the messages with one name, which is the key. */
struct sea_message_kind {
    uint64_t sent, bytes;
    uint64_t processed, unsent; /* `unsent` counts the processed ones whose send is not in the session */
    struct sea_distribution latency, queued, processing;
};

struct sea_message_pair {
    uint32_t from_upid, to_upid;
    uint64_t count, bytes;
    struct sea_distribution latency;
};

/* Sums over the process's threads that process messages, pack, unpack or idle. */
struct sea_message_load {
    uint32_t upid;
    uint64_t sent, processed;
    int64_t span; /* from each thread's first such region to its last */
    int64_t busy, packing, idle;
};

/* Maps of sea_message_kind, sea_message_pair and sea_message_load. The selection is about the process and thread where
 * each step happened. */
struct sea_traffic {
    struct sea_sends sends;
    struct sea_map kinds, pairs, loads;
};
int sea_find_traffic(struct sea_reader *reader, const struct sea_selection *selection, struct sea_traffic *traffic,
                     struct sea_error *error);
void sea_traffic_release(struct sea_traffic *traffic);
