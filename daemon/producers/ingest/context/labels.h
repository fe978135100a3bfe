/* labels.h: from a process's numbers to the session's labels and tracks. */
#pragma once

#include "daemon/producers/ingest/context/code.h"

/* The `kind` of a label. The first rows follow enum sea_span_kind, and the scopes enum sea_scope. */
#define SEA_KINDS(X) \
    X(OVERLAPPED, "overlapped") \
    X(REGION, "region") \
    X(FRAME, "frame") \
    X(MODULE, "module") \
    X(PAUSE, "pause") \
    X(EVENT, "event") \
    X(MARK, "mark") \
    X(KEY, NULL) \
    X(GLOBAL, "global") \
    X(PROCESS, "process") \
    X(THREAD, "thread") \
    X(TASK, "task") \
    X(MARKER, "marker") \
    X(GROUP, "group") \
    X(HISTOGRAM, "histogram") \
    X(OBJECT, "object") \
    X(SNAPSHOT, "snapshot") \
    X(WAIT, "wait") \
    X(ACQUIRE, "acquire") \
    X(RELEASE, "release") \
    X(COUNTER, "counter") \
    X(HEAP, "heap") \
    X(ATTRIBUTE, "attribute") \
    X(METADATA, "metadata") \
    X(RUN, "run") \
    X(SEND, "send") \
    X(MUTED, "muted") \
    X(LASTING_KEY, NULL)

#define SEA_AS_KIND(id, name) SEA_KIND_##id,
enum sea_kind { SEA_KINDS(SEA_AS_KIND) };

static inline enum sea_kind sea_kind_of_scope(uint32_t scope)
{
    return scope && scope < SEA_SCOPE_COUNT ? (enum sea_kind)(SEA_KIND_KEY + scope) : SEA_KIND_THREAD;
}

extern const struct sea_ingest_part sea_labels_part;

/* Call it before any label is asked for after a commit. Only a SEA_KIND_LASTING_KEY may be kept across one. */
void sea_ingest_renew_labels(struct sea_ingest_ctx *ctx);
const struct sea_label_entry *sea_ingest_label_entry(struct sea_ingest_ctx *ctx, uint64_t label, enum sea_kind kind);
/* Also enters the label in the hot loops' table. `text` is NULL unless the name is spelled. */
uint32_t sea_ingest_task_label(struct sea_ingest_ctx *ctx, uint64_t label, const char *text);
/* For a label whose name is spelled. */
uint32_t sea_ingest_spelled_label(struct sea_ingest_ctx *ctx, uint64_t label, const char *text, enum sea_kind kind);
/* Its track is 0 past the limit. */
struct sea_label_entry sea_ingest_spelled_counter(struct sea_ingest_ctx *ctx, uint64_t label, const char *text);
uint32_t sea_ingest_add_track(struct sea_ingest_ctx *ctx, const struct sea_owner *owner, const char *kind,
                              const char *name, const char *group_name);
/* Where a domain's slices of one kind are drawn, if not on their threads. */
uint32_t sea_ingest_shared_track(struct sea_ingest_ctx *ctx, enum sea_kind kind, uint32_t domain);
/* For what belongs to no thread. */
struct sea_slice_stack *sea_ingest_own_slice_stack(struct sea_ingest_ctx *ctx);

static inline bool sea_ingest_is_defined(const struct sea_ingest_ctx *ctx, uint64_t label)
{
    return sea_label_name(label) < arrlenu(ctx->task_names) && sea_label_domain(label) < arrlenu(ctx->wanted_domains);
}

static inline uint32_t sea_ingest_label(struct sea_ingest_ctx *ctx, uint64_t label, enum sea_kind kind)
{
    return sea_ingest_label_entry(ctx, label, kind)->label;
}

/* `text` is NULL unless the name is spelled. */
static inline uint32_t sea_ingest_named_label(struct sea_ingest_ctx *ctx, uint64_t label, const char *text,
                                              enum sea_kind kind)
{
    return text ? sea_ingest_spelled_label(ctx, label, text, kind) : sea_ingest_label(ctx, label, kind);
}

static inline uint32_t sea_ingest_record_label(struct sea_ingest_ctx *ctx, const struct sea_record *record,
                                               enum sea_kind kind)
{
    return sea_ingest_named_label(ctx, record->label, record->name, kind);
}
