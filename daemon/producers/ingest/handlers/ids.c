#include "daemon/producers/ingest/handlers/ids.h"

#include "daemon/session/old_ids.h"
#include "storage/format/reasons.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    EXPLICIT_PARENT = UINT8_MAX + 1,
    MOST_SPARED = 4,
    MOST_OLD_BYTES = 360 << 20, /* for over ten million ids */
    OLD_BYTES_IN_TIMED_RING = 36 << 20,
    MOST_WAITING = 1 << 19,
    WAITING_BYTES = 600, /* for a relation, with its array and its place in the map */
    SHARE_OF_QUOTA = 4,
};

/* Either end is an anchor, or else an id that nothing bears yet. */
struct relation {
    uint32_t kind;
    struct sea_anchor ends[2];
    struct sea_id ids[2];
};

struct entry {
    struct sea_anchor bearer;
    bool was_used; /* since it was last the oldest */
    /* An id that is created and that no event bears is an object. It becomes a slice once that is clear. */
    bool is_created;
    uint32_t domain;
    struct sea_span object;
};

struct sea_ids_state {
    struct sea_map entries;
    struct sea_old_ids old;
    struct sea_map waiting; /* for each id that nothing bears yet, an stb_ds array of relations */
    size_t open_relations;
};

static void give_to(struct sea_ingest_ctx *ctx, struct entry *entry, struct sea_anchor bearer);

static void show_object(struct sea_ingest_ctx *ctx, struct entry *entry, struct sea_slice_stack *slice_stack)
{
    const struct sea_id *id = sea_map_key(entry);
    entry->object.label = sea_ingest_label(ctx, sea_label(entry->domain, 0), SEA_KIND_OBJECT);
    entry->object.track = sea_ingest_shared_track(ctx, SEA_KIND_OBJECT, entry->domain);
    sea_track_begin_span(slice_stack->track, &entry->object);
    char text[40];
    snprintf(text, sizeof(text), "0x%" PRIx64 ":%" PRIu64, id->d1, id->d2);
    sea_ingest_add_arg(ctx, entry->object.id, "id", sea_text(text));
    give_to(ctx, entry, (struct sea_anchor){ entry->object.id, entry->object.ts, true });
}

static void end_life(struct sea_ingest_ctx *ctx, struct entry *entry, struct sea_slice_stack *slice_stack, int64_t ts,
                     unsigned incomplete)
{
    if (entry->is_created && !entry->bearer.id)
        show_object(ctx, entry, slice_stack ? slice_stack : sea_ingest_own_slice_stack(ctx));
    if (entry->object.id)
        sea_writer_end_span(ctx->writer, &entry->object, ts, incomplete);
    entry->is_created = false;
    entry->object = (struct sea_span){ 0 };
}

/* The caller frees the array. */
static struct relation *take_waiting(struct sea_ingest_ctx *ctx, struct relation **place)
{
    struct relation *waiting = *place;
    ctx->ids->open_relations -= arrlenu(waiting);
    sea_map_remove(&ctx->ids->waiting, place);
    return waiting;
}

/* Once ids have been forgotten, a relation without an end may be our loss and not the program's mistake. */
static void give_up_oldest(struct sea_ingest_ctx *ctx, bool is_for_room)
{
    bool is_lost = is_for_room || ctx->ids->old.has_forgotten;
    const char *what = is_lost ? "too_many_open" : "unknown_id";
    struct relation *waiting = take_waiting(ctx, sea_map_first(&ctx->ids->waiting));
    SEA_EACH(relation, waiting) {
        if (relation->kind == EXPLICIT_PARENT)
            sea_ingest_diagnose(ctx, what, 1);
        else if (is_lost)
            sea_ingest_refuse(ctx, what);
        else
            sea_ingest_ignore(ctx, what);
    }
    arrfree(waiting);
}

/* A session that must not grow spares no more than its own size. Passing the quota would end the process's recording.
 */
size_t sea_room_for_old_ids(const struct sea_ingest_ctx *ctx)
{
    const Sea__Ctl__Start *options = ctx->sink->filter.options;
    size_t most = options->aggregate    ? 0
                  : options->ring_bytes ? SEA_MIN(options->ring_bytes, MOST_OLD_BYTES)
                  : options->ring_ns    ? OLD_BYTES_IN_TIMED_RING
                                        : MOST_OLD_BYTES;
    return SEA_MIN(most, ctx->producer->spare_bytes / SHARE_OF_QUOTA);
}

/* Marks the id as used. The result's own id is 0 if nothing bears it. */
static struct sea_anchor bearer_of(struct sea_ingest_ctx *ctx, const struct sea_id *id)
{
    struct entry *entry = sea_map_find(&ctx->ids->entries, id, sizeof(*id));
    if (entry) {
        entry->was_used = true;
        return entry->bearer;
    }
    struct sea_anchor bearer = sea_old_ids_find(&ctx->ids->old, id);
    if (bearer.id && ctx->ids->old.has_forgotten) /* an id that is in use goes last */
        ((struct entry *)sea_map_add(&ctx->ids->entries, id, sizeof(*id), sizeof(*entry)))->bearer = bearer;
    return bearer;
}

static struct entry *entry_for(struct sea_ingest_ctx *ctx, const struct sea_id *id)
{
    return sea_map_find_or_add(&ctx->ids->entries, id, sizeof(*id), sizeof(struct entry));
}

/* Called before a handler takes any entry, so that none goes while it is in use. */
static void make_room(struct sea_ingest_ctx *ctx, int64_t ts)
{
    for (int spared = 0; sea_map_count(&ctx->ids->entries) > SEA_MAX_OPEN && spared < MOST_SPARED;) {
        struct entry *oldest = sea_map_first(&ctx->ids->entries);
        if ((oldest->was_used || oldest->is_created) && sea_map_count(&ctx->ids->entries) <= 2 * (size_t)SEA_MAX_OPEN) {
            struct sea_id id = *(const struct sea_id *)sea_map_key(oldest);
            struct entry kept = *oldest;
            kept.was_used = false;
            sea_map_remove(&ctx->ids->entries, oldest);
            *entry_for(ctx, &id) = kept;
            spared++;
            continue;
        }
        if (oldest->is_created && (!oldest->bearer.id || oldest->object.id))
            sea_ingest_diagnose(ctx, "too_many_open", 1);
        end_life(ctx, oldest, NULL, ts, SEA_NO_END);
        if (oldest->bearer.id)
            sea_old_ids_add(&ctx->ids->old, sea_map_key(oldest), oldest->bearer, sea_room_for_old_ids(ctx));
        sea_map_remove(&ctx->ids->entries, oldest);
    }
}

static void draw(struct sea_ingest_ctx *ctx, const struct relation *relation)
{
    static const char *const kinds[] = { "related_to",      "dependent_on", "sibling_of",   "parent_of",
                                         "continuation_of", "child_of",     "continued_by", "predecessor_to" };
    if (relation->kind != EXPLICIT_PARENT) {
        sea_ingest_add_flow(ctx, relation->ends[0], relation->ends[1],
                            kinds[relation->kind < SEA_COUNT(kinds) ? relation->kind : 0]);
    } else if (relation->ends[0].id != relation->ends[1].id) {
        sea_writer_add_annotation(ctx->writer, relation->ends[1].id,
                                  &(struct sea_annotation){ SEA_ANNOTATION_PARENT, .parent_id = relation->ends[0].id });
        sea_ingest_add_flow(ctx, relation->ends[0], relation->ends[1], SEA_PARENT_FLOW);
    }
}

static void relate(struct sea_ingest_ctx *ctx, struct relation relation)
{
    const struct sea_id *missing = NULL;
    for (size_t i = 0; i < SEA_COUNT(relation.ends); i++)
        if (!relation.ends[i].id && !(relation.ends[i] = bearer_of(ctx, &relation.ids[i])).id)
            missing = &relation.ids[i];
    if (!missing) {
        draw(ctx, &relation);
        return;
    }
    size_t most = SEA_MIN(SEA_MAX(sea_room_for_old_ids(ctx) / WAITING_BYTES, SEA_MAX_OPEN), MOST_WAITING);
    if (ctx->ids->open_relations >= most)
        give_up_oldest(ctx, true);
    struct relation **waiting = sea_map_find_or_add(&ctx->ids->waiting, missing, sizeof(*missing), sizeof(void *));
    arrput(*waiting, relation);
    ctx->ids->open_relations++;
}

static void give_to(struct sea_ingest_ctx *ctx, struct entry *entry, struct sea_anchor bearer)
{
    entry->bearer = bearer;
    struct relation **place = sea_map_find(&ctx->ids->waiting, sea_map_key(entry), sizeof(struct sea_id));
    struct relation *waiting = place ? take_waiting(ctx, place) : NULL;
    SEA_EACH(relation, waiting)
        relate(ctx, *relation);
    arrfree(waiting);
}

static void identify(struct sea_ingest_ctx *ctx, struct sea_call *call)
{
    make_room(ctx, call->ts);
    if (call->record.fields & SEA_FIELD_OTHER)
        relate(ctx, (struct relation){ EXPLICIT_PARENT, .ends[1] = call->subject, .ids[0] = call->record.other });
    if (call->record.fields & SEA_FIELD_ID)
        give_to(ctx, entry_for(ctx, &call->record.id), call->subject);
}

void sea_ingest_identify(struct sea_ingest_ctx *ctx, struct sea_call *call)
{
    if (call->record.fields & (SEA_FIELD_ID | SEA_FIELD_OTHER))
        sea_ingest_defer(ctx, call, identify);
}

void sea_on_SHARE(struct sea_ingest_ctx *ctx, struct sea_call *call)
{
    if (sea_ingest_take_current_task(ctx, call))
        sea_ingest_identify(ctx, call);
}

static void add_relation(struct sea_ingest_ctx *ctx, struct sea_call *call)
{
    make_room(ctx, call->ts);
    relate(ctx, (struct relation){ call->record.variant, { call->subject }, { call->record.id, call->record.other } });
}

void sea_on_RELATION(struct sea_ingest_ctx *ctx, struct sea_call *call)
{
    if ((call->record.fields & SEA_FIELD_ID) || sea_ingest_take_current_task(ctx, call))
        sea_ingest_defer(ctx, call, add_relation);
}

static void create(struct sea_ingest_ctx *ctx, struct sea_call *call)
{
    make_room(ctx, call->ts);
    struct entry *entry = entry_for(ctx, &call->record.id);
    end_life(ctx, entry, call->slice_stack, call->ts, 0); /* ITT: creating an id again ends its earlier life */
    entry->bearer = (struct sea_anchor){ 0 };
    entry->is_created = true;
    entry->domain = sea_label_domain(call->record.label);
    entry->object.ts = call->ts;
}

static void destroy(struct sea_ingest_ctx *ctx, struct sea_call *call)
{
    struct entry *entry = sea_map_find(&ctx->ids->entries, &call->record.id, sizeof(call->record.id));
    if (entry)
        end_life(ctx, entry, call->slice_stack, call->ts, 0);
    else if (!sea_old_ids_find(&ctx->ids->old, &call->record.id).id)
        sea_ingest_ignore(ctx, "unknown_id");
}

void sea_on_ID_CREATE(struct sea_ingest_ctx *ctx, struct sea_call *call)
{
    sea_ingest_defer(ctx, call, create);
}

void sea_on_ID_DESTROY(struct sea_ingest_ctx *ctx, struct sea_call *call)
{
    sea_ingest_defer(ctx, call, destroy);
}

void sea_on_arg_with_id(struct sea_ingest_ctx *ctx, struct sea_call *call)
{
    struct entry *entry = sea_map_find(&ctx->ids->entries, &call->record.id, sizeof(call->record.id));
    if (entry && entry->is_created && !entry->bearer.id)
        show_object(ctx, entry, call->slice_stack);
    struct sea_anchor bearer = bearer_of(ctx, &call->record.id);
    if (!bearer.id) {
        if (sea_ingest_put_loose_values(ctx, call, SEA_KIND_THREAD))
            sea_ingest_diagnose(ctx, "unknown_id", 1);
    } else if (!entry || bearer.id != entry->object.id) {
        sea_ingest_put_values(ctx, call, bearer.id);
    } else {
        int64_t snapshot = sea_ingest_put_loose_values(ctx, call, SEA_KIND_SNAPSHOT);
        if (snapshot)
            sea_ingest_add_flow(ctx, bearer, (struct sea_anchor){ snapshot, call->ts, false }, "snapshot");
    }
}

static size_t held_bytes(const struct sea_ingest_ctx *ctx)
{
    return (sea_map_count(&ctx->ids->entries) + ctx->ids->open_relations) * SEA_BYTES_PER_ENTRY +
           sea_old_ids_bytes(&ctx->ids->old);
}

static void close_part(struct sea_ingest_ctx *ctx)
{
    for (struct entry *entry = sea_map_first(&ctx->ids->entries); entry; entry = sea_map_next(entry))
        end_life(ctx, entry, NULL, ctx->end_ts, SEA_NO_END);
    while (ctx->ids->open_relations)
        give_up_oldest(ctx, false);
    sea_map_clear(&ctx->ids->entries);
    sea_old_ids_release(&ctx->ids->old);
}

const struct sea_ingest_part sea_ids_part = { sizeof(struct sea_ids_state), held_bytes, close_part };
