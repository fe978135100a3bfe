/* ITT's ids: the events that bear them, the relations between those, and the objects that they name otherwise. */
#include "daemon/producers/ingest/private.h"

#include <inttypes.h>
#include <stdio.h>

enum { EXPLICIT_PARENT = UINT8_MAX + 1, MOST_SPARED = 4 };

/* Either end is an anchor, or else an id that nothing bears yet. */
struct relation {
    uint32_t kind;
    struct sea_anchor ends[2];
    struct sea_id ids[2];
};

struct entry {
    struct sea_anchor bearer;
    struct relation *waiting;
    bool was_used; /* since it was last the oldest */
    /* An id that is created and that no event bears is an object. It becomes a slice once that is clear. */
    bool is_created;
    uint32_t domain;
    struct sea_span object;
};

static void give_to(struct sea_ingest *ingest, struct entry *entry, struct sea_anchor bearer);

static void show_object(struct sea_ingest *ingest, struct entry *entry, struct sea_slice_stack *slice_stack)
{
    const struct sea_id *id = sea_map_key(entry);
    entry->object.label = sea_ingest_label(ingest, sea_label(entry->domain, 0), SEA_KIND_OBJECT);
    entry->object.track = sea_ingest_shared_track(ingest, SEA_KIND_OBJECT, entry->domain);
    sea_track_begin_span(slice_stack->track, &entry->object);
    char text[40];
    snprintf(text, sizeof(text), "0x%" PRIx64 ":%" PRIu64, id->d1, id->d2);
    sea_ingest_add_arg(ingest, entry->object.id, "id", sea_text(text));
    give_to(ingest, entry, (struct sea_anchor){ entry->object.id, entry->object.ts, true });
}

static void end_life(struct sea_ingest *ingest, struct entry *entry, struct sea_slice_stack *slice_stack, int64_t ts,
                     unsigned incomplete)
{
    if (entry->is_created && !entry->bearer.id)
        show_object(ingest, entry, slice_stack ? slice_stack : sea_ingest_own_slice_stack(ingest));
    if (entry->object.id)
        sea_writer_end_span(ingest->writer, &entry->object, ts, incomplete);
    entry->is_created = false;
    entry->object = (struct sea_span){ 0 };
}

static void forget(struct sea_ingest *ingest, struct entry *entry)
{
    SEA_EACH(relation, entry->waiting) {
        if (relation->kind == EXPLICIT_PARENT)
            sea_ingest_diagnose(ingest, "unknown_id", 1);
        else
            sea_ingest_ignore(ingest, "unknown_id");
    }
    ingest->open_relations -= arrlenu(entry->waiting);
    arrfree(entry->waiting);
    sea_map_remove(&ingest->ids, entry);
}

static struct entry *entry_for(struct sea_ingest *ingest, const struct sea_id *id)
{
    return sea_map_find_or_add(&ingest->ids, id, sizeof(*id), sizeof(struct entry));
}

/* Called before a handler takes any entry, so that none goes while it is in use. */
static void make_room(struct sea_ingest *ingest, int64_t ts)
{
    for (int spared = 0; sea_map_count(&ingest->ids) > SEA_MAX_OPEN && spared < MOST_SPARED;) {
        struct entry *oldest = sea_map_first(&ingest->ids);
        if ((oldest->was_used || oldest->is_created) && sea_map_count(&ingest->ids) <= 2 * (size_t)SEA_MAX_OPEN) {
            struct sea_id id = *(const struct sea_id *)sea_map_key(oldest);
            struct entry kept = *oldest;
            kept.was_used = false;
            sea_map_remove(&ingest->ids, oldest);
            *entry_for(ingest, &id) = kept;
            spared++;
            continue;
        }
        if (oldest->is_created && (!oldest->bearer.id || oldest->object.id))
            sea_ingest_diagnose(ingest, "too_many_open", 1);
        end_life(ingest, oldest, NULL, ts, SEA_NO_END);
        forget(ingest, oldest);
    }
}

static void draw(struct sea_ingest *ingest, const struct relation *relation)
{
    static const char *const kinds[] = { "related_to",      "dependent_on", "sibling_of",   "parent_of",
                                         "continuation_of", "child_of",     "continued_by", "predecessor_to" };
    if (relation->kind != EXPLICIT_PARENT) {
        sea_ingest_add_flow(ingest, relation->ends[0], relation->ends[1],
                            kinds[relation->kind < SEA_COUNT(kinds) ? relation->kind : 0]);
    } else if (relation->ends[0].id != relation->ends[1].id) {
        sea_writer_add_annotation(ingest->writer, relation->ends[1].id,
                                  &(struct sea_annotation){ SEA_ANNOTATION_PARENT, .parent_id = relation->ends[0].id });
        sea_ingest_add_flow(ingest, relation->ends[0], relation->ends[1], "parent_of");
    }
}

static void relate(struct sea_ingest *ingest, struct relation relation)
{
    struct entry *missing = NULL;
    for (size_t i = 0; i < SEA_COUNT(relation.ends); i++) {
        if (relation.ends[i].id)
            continue;
        struct entry *entry = entry_for(ingest, &relation.ids[i]);
        relation.ends[i] = entry->bearer;
        entry->was_used = true;
        if (!entry->bearer.id)
            missing = entry;
    }
    if (!missing) {
        draw(ingest, &relation);
    } else if (ingest->open_relations < SEA_MAX_OPEN) {
        arrput(missing->waiting, relation);
        ingest->open_relations++;
    } else if (relation.kind == EXPLICIT_PARENT) {
        sea_ingest_diagnose(ingest, "too_many_open", 1);
    } else {
        sea_ingest_refuse(ingest, "too_many_open");
    }
}

static void give_to(struct sea_ingest *ingest, struct entry *entry, struct sea_anchor bearer)
{
    struct relation *waiting = entry->waiting;
    entry->bearer = bearer;
    entry->waiting = NULL;
    ingest->open_relations -= arrlenu(waiting);
    SEA_EACH(relation, waiting)
        relate(ingest, *relation);
    arrfree(waiting);
}

static void identify(struct sea_ingest *ingest, struct sea_call *call)
{
    make_room(ingest, call->ts);
    if (call->record.fields & SEA_FIELD_OTHER)
        relate(ingest, (struct relation){ EXPLICIT_PARENT, .ends[1] = call->subject, .ids[0] = call->record.other });
    if (call->record.fields & SEA_FIELD_ID)
        give_to(ingest, entry_for(ingest, &call->record.id), call->subject);
}

void sea_ingest_identify(struct sea_ingest *ingest, struct sea_call *call)
{
    if (call->record.fields & (SEA_FIELD_ID | SEA_FIELD_OTHER))
        sea_ingest_defer(ingest, call, identify);
}

void sea_on_share(struct sea_ingest *ingest, struct sea_call *call)
{
    const struct sea_frame *task = sea_track_top(call->slice_stack->track);
    if (!task) {
        sea_ingest_ignore(ingest, "unknown_id");
        return;
    }
    call->subject = (struct sea_anchor){ task->id, task->ts, false };
    sea_ingest_identify(ingest, call);
}

static void add_relation(struct sea_ingest *ingest, struct sea_call *call)
{
    make_room(ingest, call->ts);
    relate(ingest,
           (struct relation){ call->record.variant, { call->subject }, { call->record.id, call->record.other } });
}

void sea_on_relation(struct sea_ingest *ingest, struct sea_call *call)
{
    if (!(call->record.fields & SEA_FIELD_ID)) {
        const struct sea_frame *task = sea_track_top(call->slice_stack->track);
        if (!task) {
            sea_ingest_ignore(ingest, "unknown_id");
            return;
        }
        call->subject = (struct sea_anchor){ task->id, task->ts, false };
    }
    sea_ingest_defer(ingest, call, add_relation);
}

static void create(struct sea_ingest *ingest, struct sea_call *call)
{
    make_room(ingest, call->ts);
    struct entry *entry = entry_for(ingest, &call->record.id);
    end_life(ingest, entry, call->slice_stack, call->ts, 0); /* ITT: creating an id again ends its earlier life */
    entry->bearer = (struct sea_anchor){ 0 };
    entry->is_created = true;
    entry->domain = sea_label_domain(call->record.label);
    entry->object.ts = call->ts;
}

static void destroy(struct sea_ingest *ingest, struct sea_call *call)
{
    struct entry *entry = sea_map_find(&ingest->ids, &call->record.id, sizeof(call->record.id));
    if (entry)
        end_life(ingest, entry, call->slice_stack, call->ts, 0);
    else
        sea_ingest_ignore(ingest, "unknown_id");
}

void sea_on_id_create(struct sea_ingest *ingest, struct sea_call *call)
{
    sea_ingest_defer(ingest, call, create);
}

void sea_on_id_destroy(struct sea_ingest *ingest, struct sea_call *call)
{
    sea_ingest_defer(ingest, call, destroy);
}

void sea_on_arg_with_id(struct sea_ingest *ingest, struct sea_call *call)
{
    struct entry *entry = sea_map_find(&ingest->ids, &call->record.id, sizeof(call->record.id));
    if (entry)
        entry->was_used = true;
    if (entry && entry->is_created && !entry->bearer.id)
        show_object(ingest, entry, call->slice_stack);
    if (!entry || !entry->bearer.id) {
        if (sea_ingest_put_loose_values(ingest, call, SEA_KIND_THREAD))
            sea_ingest_diagnose(ingest, "unknown_id", 1);
    } else if (entry->bearer.id != entry->object.id) {
        sea_ingest_put_values(ingest, call, entry->bearer.id);
    } else {
        int64_t snapshot = sea_ingest_put_loose_values(ingest, call, SEA_KIND_SNAPSHOT);
        if (snapshot)
            sea_ingest_add_flow(ingest, entry->bearer, (struct sea_anchor){ snapshot, call->ts, false }, "snapshot");
    }
}

void sea_ids_close(struct sea_ingest *ingest, int64_t ts)
{
    for (struct entry *entry = sea_map_first(&ingest->ids); entry; entry = sea_map_next(entry))
        end_life(ingest, entry, NULL, ts, SEA_NO_END);
    for (struct entry *entry; (entry = sea_map_first(&ingest->ids));)
        forget(ingest, entry);
}
