/* Folding small and deep tasks into their parents. What a track has written is always the outer part of its stack. */
#include "storage/write/track_private.h"

/* A task with more annotations stays. An array up to this long is a single event, so the ledger stays exact. */
enum { MAX_HELD_ANNOTATIONS = 128 };

struct level {
    struct sea_frame frame; /* its id is the draft's until it is written */
    int64_t draft_id;
    size_t first_annotation;
    uint64_t events;                  /* counted as folded on its behalf */
    uint64_t folded_tasks, folded_ns; /* within it */
};

struct sea_fold {
    struct sea_track *track;
    struct sea_folding *folding;
    uint64_t *folded;
    int64_t min_ns;
    size_t max_depth;
    struct level *levels; /* the first stands for the thread itself */
    size_t depth;
    struct sea_annotation *annotations; /* of the levels that are held back, outermost first */
    int64_t drafts, last_ts, last_folded_ts;
    bool was_active;
};

/* What a cursor writes on, for sea_fold_put_cursor() to read. The bytes follow the frames. */
struct sea_draft {
    size_t events;
    uint8_t *ops, *times;
    struct sea_frame frames[];
};

struct sea_fold *sea_fold_new(struct sea_track *track, struct sea_folding *folding, uint64_t *folded)
{
    struct sea_fold *fold = SEA_NEW(struct sea_fold);
    *fold = (struct sea_fold){ track, folding, folded, folding->min_ns,
                               folding->max_depth ? folding->max_depth : SIZE_MAX };
    arrput(fold->levels, (struct level){ 0 });
    return fold;
}

uint32_t sea_fold_depth(const struct sea_fold *fold)
{
    return (uint32_t)fold->depth;
}

const struct sea_frame *sea_fold_top(const struct sea_fold *fold)
{
    return fold->depth ? &fold->levels[fold->depth].frame : NULL;
}

static void write_sum(struct sea_fold *fold, int64_t id, const struct level *level)
{
    const char *const keys[] = { "folded_tasks", "folded_ns" };
    const uint64_t sums[] = { level->folded_tasks, level->folded_ns };
    for (size_t i = 0; i < SEA_COUNT(keys); i++)
        sea_track_add_annotation(
            fold->track, id,
            &(struct sea_annotation){ SEA_ANNOTATION_ARG, sea_writer_label(fold->track->writer, keys[i], NULL, NULL, 0),
                                      .value = sea_int((int64_t)sums[i]) });
}

/* Outermost tasks have no parent to show them, so an instant does. */
static void write_outer_sum(struct sea_fold *fold)
{
    if (!fold->levels->folded_tasks)
        return;
    uint32_t label = sea_writer_label(fold->track->writer, "folded tasks", NULL, "thread", 0);
    struct level thread = *fold->levels;
    *fold->levels = (struct level){ 0 };
    write_sum(fold, sea_track_instant(fold->track, fold->last_folded_ts, label), &thread);
}

static bool has_bytes(const struct sea_annotation *annotation)
{
    return annotation->value.type == SEA_TEXT || annotation->value.type == SEA_BLOB;
}

static void drop_annotations(struct sea_fold *fold, size_t first)
{
    while (arrlenu(fold->annotations) > first) {
        struct sea_annotation annotation = arrpop(fold->annotations);
        if (has_bytes(&annotation))
            free((char *)annotation.value.text);
    }
}

/* Writes the begins of all levels up to this one. */
static void keep(struct sea_fold *fold, size_t depth)
{
    struct sea_track *track = fold->track;
    if (track->depth < depth && !track->depth)
        write_outer_sum(fold);
    while (track->depth < depth) {
        struct level *level = &fold->levels[track->depth + 1];
        size_t end_annotation = track->depth + 1 < fold->depth ? level[1].first_annotation : arrlenu(fold->annotations);
        level->frame.id = sea_track_write_begin(track, level->frame.ts, level->frame.label, level->frame.incomplete);
        for (size_t i = level->first_annotation; i < end_annotation; i++)
            sea_track_add_annotation(track, level->frame.id, &fold->annotations[i]);
        *fold->folded -= level->events;
    }
    if (track->depth == fold->depth)
        drop_annotations(fold, 0);
}

void sea_fold_ripen(struct sea_fold *fold, int64_t ts)
{
    size_t depth = fold->track->depth;
    while (depth < SEA_MIN(fold->depth, fold->max_depth) && ts - fold->levels[depth + 1].frame.ts >= fold->min_ns)
        depth++;
    if (depth > fold->track->depth)
        keep(fold, depth);
}

SEA_HOT int64_t begin(struct sea_fold *fold, int64_t ts, uint32_t label, unsigned incomplete)
{
    if (++fold->depth == arrlenu(fold->levels))
        (void)arraddnptr(fold->levels, 1);
    fold->drafts = (fold->drafts + 1) & (sea_first_id_of(1) - 1);
    int64_t draft_id = -(sea_first_id_of(fold->track->id) | fold->drafts);
    struct level *level = &fold->levels[fold->depth];
    *level = (struct level){ { draft_id, ts, label, incomplete }, draft_id, arrlenu(fold->annotations), !incomplete };
    *fold->folded += level->events;
    bool is_task = sea_label_class(fold->folding->is_task, label);
    if (!is_task || (!fold->min_ns && fold->depth <= fold->max_depth))
        keep(fold, fold->depth);
    return level->frame.id;
}

SEA_HOT void end(struct sea_fold *fold, int64_t ts, unsigned incomplete)
{
    struct level *level = &fold->levels[fold->depth];
    int64_t ns = SEA_MAX(ts - level->frame.ts, 0);
    bool is_short = ns < fold->min_ns && !incomplete && !level->frame.incomplete;
    if (level->frame.id < 0 && (is_short || fold->depth > fold->max_depth)) {
        *fold->folded += !incomplete;
        level[-1].folded_tasks += level->folded_tasks + 1;
        level[-1].folded_ns += (uint64_t)ns;
        if (fold->depth == 1)
            fold->last_folded_ts = ts;
        if (fold->annotations)
            drop_annotations(fold, level->first_annotation);
    } else {
        keep(fold, fold->depth);
        if (level->folded_tasks)
            write_sum(fold, level->frame.id, level);
        sea_track_write_end(fold->track, ts, incomplete);
    }
    fold->depth--;
}

static void note_activity(struct sea_fold *fold, int64_t ts)
{
    fold->last_ts = ts;
    fold->was_active = true;
}

int64_t sea_fold_begin(struct sea_fold *fold, int64_t ts, uint32_t label, unsigned incomplete)
{
    note_activity(fold, ts);
    return begin(fold, ts, label, incomplete);
}

void sea_fold_end(struct sea_fold *fold, int64_t ts, unsigned incomplete)
{
    note_activity(fold, ts);
    end(fold, ts, incomplete);
}

/* Returns the task's depth, or 0 if it has ended. */
static size_t find(struct sea_writer *writer, int64_t draft_id, struct sea_fold **fold)
{
    uint32_t track_id = sea_track_of(-draft_id);
    const struct sea_track *track = sea_map_find(&writer->tracks, &track_id, sizeof(track_id));
    if (!track)
        return 0;
    *fold = track->fold;
    size_t depth = track->fold->depth;
    while (depth && track->fold->levels[depth].draft_id != draft_id)
        depth--;
    return depth;
}

int64_t sea_writer_keep_task(struct sea_writer *writer, int64_t id)
{
    if (id >= 0)
        return id;
    struct sea_fold *fold;
    size_t depth = find(writer, id, &fold);
    if (!depth)
        return 0;
    keep(fold, depth);
    return fold->levels[depth].frame.id;
}

void sea_fold_add_annotation(struct sea_writer *writer, int64_t draft_id, const struct sea_annotation *annotation)
{
    struct sea_fold *fold;
    size_t depth = find(writer, draft_id, &fold);
    if (!depth)
        return;
    struct level *level = &fold->levels[depth];
    if (level->frame.id > 0 || depth < fold->depth || annotation->type != SEA_ANNOTATION_ARG ||
        arrlenu(fold->annotations) - level->first_annotation == MAX_HELD_ANNOTATIONS) {
        keep(fold, depth);
        sea_track_add_annotation(fold->track, level->frame.id, annotation);
        return;
    }
    arrput(fold->annotations, *annotation);
    if (has_bytes(annotation))
        arrlast(fold->annotations).value.text =
            memcpy(sea_realloc(NULL, annotation->value.bytes + 1), annotation->value.text, annotation->value.bytes);
    level->events += sea_arg_is_event(annotation);
    *fold->folded += sea_arg_is_event(annotation);
}

struct sea_track_cursor sea_fold_take_cursor(struct sea_fold *fold, size_t events)
{
    struct sea_draft *draft = fold->folding->draft;
    if (!draft || draft->events < events) {
        draft = fold->folding->draft =
            sea_realloc(draft, sizeof(*draft) + 2 * events * (sizeof(*draft->frames) + SEA_MAX_VARINT));
        draft->events = events;
        draft->ops = (uint8_t *)(draft->frames + 2 * events);
        draft->times = draft->ops + events * SEA_MAX_VARINT;
    }
    return (struct sea_track_cursor){ draft->ops, draft->times, .top = draft->frames + SEA_MIN(fold->depth, events),
                                      .floor = draft->frames };
}

void sea_fold_put_cursor(struct sea_fold *fold, const struct sea_track_cursor *cursor)
{
    const struct sea_draft *draft = fold->folding->draft;
    int64_t ts = 0;
    for (const uint8_t *ops = draft->ops, *times = draft->times; ops < cursor->ops;) {
        uint64_t word = sea_take_own_varint(&ops);
        ts = (int64_t)((uint64_t)ts + sea_take_own_varint(&times));
        if (word == SEA_OP_END)
            end(fold, ts, 0);
        else
            begin(fold, ts, (uint32_t)(word >> SEA_OP_BITS), 0);
    }
    if (cursor->ops != draft->ops)
        note_activity(fold, ts);
}

void sea_folds_commit(struct sea_writer *writer, int64_t ts)
{
    for (struct sea_track *track = sea_map_first(&writer->tracks); track; track = sea_map_next(track)) {
        struct sea_fold *fold = track->fold;
        if (!fold)
            continue;
        write_outer_sum(fold);
        /* A busy thread's end may be on its way still. A quiet one is in its tasks to this moment. */
        sea_fold_ripen(fold, fold->was_active ? fold->last_ts : ts);
        fold->was_active = false;
    }
}

void sea_folds_hold_names(struct sea_writer *writer)
{
    for (struct sea_track *track = sea_map_first(&writer->tracks); track; track = sea_map_next(track)) {
        const struct sea_fold *fold = track->fold;
        if (!fold)
            continue;
        for (size_t depth = track->depth + 1; depth <= fold->depth; depth++)
            sea_recent_names_hold(writer, false, fold->levels[depth].frame.label);
        SEA_EACH(annotation, fold->annotations) {
            sea_recent_names_hold(writer, false, annotation->label);
            if (sea_annotation_stack(annotation))
                sea_recent_names_hold(writer, true, sea_annotation_stack(annotation));
        }
    }
}

void sea_fold_close(struct sea_fold *fold)
{
    write_outer_sum(fold);
    drop_annotations(fold, 0);
    arrfree(fold->annotations);
    arrfree(fold->levels);
    free(fold);
}
