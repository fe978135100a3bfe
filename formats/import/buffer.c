#include "formats/import/buffer.h"

#include <inttypes.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { SORT_BYTES = 32 << 20 };

struct line_key {
    int64_t pid, tid;
};

uint64_t sea_stage_hash(uint64_t seed, const void *bytes, size_t size)
{
    uint64_t hash = XXH3_64bits_withSeed(bytes, size, seed);
    return hash ? hash : 1;
}

void sea_stage_rename(char **name, const char *text)
{
    free(*name);
    *name = text ? sea_asprintf("%.*s", SEA_MAX_NAME_BYTES, text) : NULL;
}

struct sea_staged_process *sea_stage_process(struct sea_stage *stage, int64_t pid)
{
    struct sea_staged_process *process = sea_map_find(&stage->processes, &pid, sizeof(pid));
    if (!process) {
        process = sea_map_add(&stage->processes, &pid, sizeof(pid), sizeof(*process));
        process->facts = (struct sea_process){ .pid = (int32_t)pid, .rank = -1, .uid = UINT32_MAX };
        process->is_joined = pid == SEA_UNKNOWN_PID;
    }
    return process;
}

struct sea_staged_line *sea_stage_line(struct sea_stage *stage, int64_t pid, int64_t tid)
{
    struct line_key key = { pid, tid };
    if (stage->last_line && memcmp(sea_map_key(stage->last_line), &key, sizeof(key)) == 0)
        return stage->last_line;
    struct sea_staged_line *line = sea_map_find_or_add(&stage->lines, &key, sizeof(key), sizeof(*line));
    if (!line->process)
        *line = (struct sea_staged_line){ sea_stage_process(stage, pid), "thread", .owner.tid = (int32_t)tid,
                                          .first_ts = INT64_MAX };
    return stage->last_line = line;
}

static uint64_t hash_text(uint64_t seed, const char *text)
{
    return text ? sea_stage_hash(seed, text, strlen(text)) : seed + 1;
}

struct sea_staged_track *sea_stage_track(struct sea_stage *stage, struct sea_staged_process *process, const char *kind,
                                         const char *name, uint64_t variant)
{
    uint64_t key[] = { (uintptr_t)process, hash_text(hash_text(0, kind), name), variant };
    struct sea_staged_track *track = sea_map_find_or_add(&stage->tracks, key, sizeof(key), sizeof(*track));
    if (!track->process)
        *track = (struct sea_staged_track){ process, sea_strdup(kind), sea_strdup(name ? name : kind) };
    return track;
}

uint32_t sea_stage_symbol(struct sea_stage *stage, const struct sea_symbol *symbol)
{
    uint64_t key[] = { hash_text(hash_text(hash_text(0, symbol->name), symbol->file), symbol->module), symbol->line,
                       symbol->offset };
    uint32_t *id = sea_map_find_or_add(&stage->symbols, key, sizeof(key), sizeof(*id));
    if (!*id)
        *id = sea_writer_add_symbol(stage->writer, symbol);
    return *id;
}

void sea_stage_arg(struct sea_stage *stage, const char *key, uint32_t element, struct sea_value value)
{
    sea_stage_labelled_arg(stage, sea_writer_label(stage->writer, key, NULL, NULL, 0), element, value);
}

void sea_stage_labelled_arg(struct sea_stage *stage, uint32_t key, uint32_t element, struct sea_value value)
{
    bool is_full = arrlenu(stage->args) >= SEA_MAX_ARGS_BYTES;
    stage->oddities[SEA_ODD_CUT_VALUE] += is_full || value.bytes > SEA_MAX_VALUE_BYTES;
    if (is_full)
        return;
    value.bytes = SEA_MIN(value.bytes, SEA_MAX_VALUE_BYTES);
    size_t size = sizeof(struct sea_staged_arg) + value.bytes + -value.bytes % 8;
    char *arg = arraddnptr(stage->args, size);
    memset(arg + size - 8, 0, 8);
    memcpy(arg, &(struct sea_staged_arg){ value, key, element }, sizeof(struct sea_staged_arg));
    if (value.bytes)
        memcpy(arg + sizeof(struct sea_staged_arg), value.text, value.bytes);
}

bool sea_item_next_arg(const struct sea_item *item, size_t *offset, struct sea_note *note)
{
    if (*offset >= item->data_bytes)
        return false;
    const struct sea_staged_arg *arg = (const struct sea_staged_arg *)((const char *)(item + 1) + *offset);
    *note = (struct sea_note){ SEA_NOTE_ARG, arg->label, .element = arg->element, .value = arg->value };
    if (note->value.type == SEA_TEXT || note->value.type == SEA_BLOB)
        note->value.text = (const char *)(arg + 1);
    *offset += sizeof(*arg) + arg->value.bytes + -arg->value.bytes % 8;
    return true;
}

static void note_time(struct sea_stage *stage, struct sea_staged_line *line, int64_t ts)
{
    stage->start_ts = SEA_MIN(stage->start_ts, ts);
    stage->end_ts = SEA_MAX(stage->end_ts, ts);
    if (line)
        line->first_ts = SEA_MIN(line->first_ts, ts);
}

static void add(struct sea_stage *stage, struct sea_item *item, const void *data, size_t bytes)
{
    item->data_bytes = (uint32_t)bytes;
    struct sea_item *copy = sea_sorter_add(stage->sorter, sizeof(*item) + bytes);
    *copy = *item;
    if (bytes)
        memcpy(copy + 1, data, bytes);
}

static void place(struct sea_stage *stage, struct sea_item *item)
{
    item->at.ts = sea_clamp_time(item->at.ts);
    item->at.order = ++stage->items;
    note_time(stage, item->type == SEA_ITEM_CALL ? NULL : item->line, item->at.ts);
}

/* Of slices that begin together, the longer holds the shorter. */
static void add_slice(struct sea_stage *stage, struct sea_item *item, const char *args)
{
    stage->oddities[SEA_ODD_END_BEFORE_BEGIN] += item->end_ts < item->at.ts;
    item->end_ts = SEA_MAX(sea_clamp_time(item->end_ts), item->at.ts);
    if (item->end_ts < SEA_MAX_TIME)
        note_time(stage, NULL, item->end_ts);
    if (!(item->flags & SEA_KEEPS_ORDER))
        item->at.tie = item->at.ts - item->end_ts;
    add(stage, item, args, arrlenu(args));
}

static void want(struct sea_stage *stage, uint64_t identity)
{
    if (identity)
        sea_map_find_or_add(&stage->bearers, &identity, sizeof(identity), sizeof(struct sea_bearer));
}

void sea_stage_put(struct sea_stage *stage, struct sea_item *item)
{
    place(stage, item);
    if (item->type == SEA_ITEM_LINK) {
        want(stage, item->key);
        want(stage, item->identity);
    }
    if ((item->type == SEA_ITEM_LINK || item->type == SEA_ITEM_FLOW) && !(item->flags & SEA_KEEPS_ORDER))
        item->at.tie = INT64_MAX;
    if (item->type == SEA_ITEM_SLICE)
        add_slice(stage, item, stage->args);
    else
        add(stage, item, stage->args, arrlenu(stage->args));
    sea_array_clear(stage->args);
}

void sea_stage_call(struct sea_stage *stage, int64_t ts, sea_item_writer *write, const void *data, size_t bytes)
{
    struct sea_item item = { { ts }, .write = write, .type = SEA_ITEM_CALL };
    place(stage, &item);
    add(stage, &item, data, bytes);
}

void sea_stage_begin(struct sea_stage *stage, struct sea_item *item)
{
    item->type = SEA_ITEM_SLICE;
    place(stage, item);
    arrput(item->line->opened, ((struct sea_opened){ *item }));
    sea_stage_extend(stage, item->line);
}

void sea_stage_extend(struct sea_stage *stage, struct sea_staged_line *line)
{
    char **args = &arrlast(line->opened).args;
    if (arrlenu(*args) < SEA_MAX_ARGS_BYTES)
        sea_append(args, stage->args, arrlenu(stage->args));
    else
        stage->oddities[SEA_ODD_CUT_VALUE] += arrlenu(stage->args) > 0;
    sea_array_clear(stage->args);
}

static void close_innermost(struct sea_stage *stage, struct sea_staged_line *line, int64_t ts, uint8_t flags)
{
    struct sea_opened slice = arrpop(line->opened);
    slice.item.end_ts = ts;
    slice.item.flags |= flags;
    /* One with no length stays where it was among those that end and begin at its time. */
    if (ts == slice.item.at.ts) {
        slice.item.least_depth = arrlenu(line->opened);
        slice.item.flags |= SEA_KEEPS_ORDER;
        const struct sea_item *parent = arrlenu(line->opened) ? &arrlast(line->opened).item : NULL;
        slice.item.at.tie = parent && parent->at.ts == ts ? 0 : INT64_MIN;
    }
    add_slice(stage, &slice.item, slice.args);
    arrfree(slice.args);
}

void sea_stage_end(struct sea_stage *stage, struct sea_item *item)
{
    struct sea_staged_line *line = item->line;
    int64_t ts = sea_clamp_time(item->at.ts);
    if (!arrlenu(line->opened)) {
        stage->oddities[SEA_ODD_UNMATCHED_END]++;
        item->at.ts = SEA_MIN(line->first_ts, ts);
        item->flags |= SEA_NO_BEGIN;
        sea_stage_begin(stage, item);
        /* Before all that it holds, of which some may be just as long. */
        arrlast(line->opened).item.at.order = 0;
    }
    sea_stage_extend(stage, line);
    close_innermost(stage, line, ts, 0);
}

void sea_stage_give_up(struct sea_stage *stage, struct sea_staged_line *line, int64_t ts)
{
    if (arrlenu(line->opened))
        close_innermost(stage, line, sea_clamp_time(ts), SEA_NO_END);
}

void sea_stage_abandon(struct sea_stage *stage, struct sea_staged_line *line)
{
    while (arrlenu(line->opened))
        close_innermost(stage, line, SEA_MAX_TIME, SEA_NO_END);
    line->first_ts = INT64_MAX;
}

static void write_gap(struct sea_stage *stage, const struct sea_item *item, const void *data)
{
    const struct sea_staged_gap *gap = data;
    struct sea_owner owner = gap->process ? gap->process->owner : (struct sea_owner){ 0 };
    const struct sea_owner *thread = sea_map_find(&stage->target->owners, &gap->tid, sizeof(gap->tid));
    if (gap->tid && thread && thread->upid == owner.upid)
        owner = *thread;
    int64_t ts = sea_target_time(stage->target, item->at.ts), end_ts = sea_target_time(stage->target, gap->end_ts);
    if (gap->is_stall) {
        sea_writer_add_stall(stage->writer, &owner, ts, end_ts);
        return;
    }
    uint64_t events = gap->events < UINT32_MAX ? gap->events : SEA_UNKNOWN_COUNT; /* so that sums cannot overflow */
    sea_writer_add_loss(stage->writer, &owner, ts, end_ts, events, gap->reason);
    struct sea_staged_process *process = gap->process ? gap->process : sea_map_first(&stage->processes);
    if (process && events != SEA_UNKNOWN_COUNT)
        process->ledger.dropped += events;
}

void sea_stage_gap(struct sea_stage *stage, int64_t ts, const struct sea_staged_gap *gap)
{
    sea_stage_call(stage, ts, write_gap, gap, sizeof(*gap));
}

void sea_stage_damage(struct sea_stage *stage, const char *path, uint64_t offset, const char *cause)
{
    if (stage->is_damaged)
        sea_target_warn(stage->target, "%s; what came before is imported", stage->damage.text);
    stage->is_damaged = true;
    sea_error_set(&stage->damage, "%s: at byte %" PRIu64 ": %s", path, offset, cause);
}

int sea_stage_step(struct sea_stage *stage, double share_read, struct sea_error *error)
{
    if (sea_map_count(&stage->lines) + sea_map_count(&stage->tracks) >= SEA_MAX_TRACKS)
        stage->target->is_out_of_tracks = true;
    return sea_sorter_check(stage->sorter, error) < 0 ? -1 : sea_target_step(stage->target, share_read * 0.8, error);
}

void sea_stage_align(struct sea_stage *stage, int64_t start_ts, int64_t end_ts)
{
    stage->start_ts = start_ts;
    stage->end_ts = end_ts;
    if (stage->is_aligned)
        sea_target_cover(stage->target, start_ts, end_ts);
    else
        sea_target_align(stage->target, &stage->clock, start_ts, end_ts);
    stage->is_aligned = true;
}

static int account_for_damage(struct sea_stage *stage, struct sea_error *error)
{
    if (!stage->is_damaged)
        return 0;
    if (!stage->items)
        return sea_fail(error, "%s; use another copy of it", stage->damage.text);
    sea_target_warn(stage->target, "%s; what came before is imported", stage->damage.text);
    sea_stage_gap(stage, stage->end_ts,
                  &(struct sea_staged_gap){ NULL, stage->end_ts, SEA_UNKNOWN_COUNT, .reason = "damaged_input" });
    return 0;
}

static void report_oddities(const struct sea_stage *stage, const char *path)
{
#define AS_TEXTS(id, name, words) { name, words },
    static const char *const texts[][2] = { SEA_ODDITIES(AS_TEXTS) };
    const struct sea_staged_process *first = sea_map_first(&stage->processes);
    for (size_t i = 0; i < SEA_ODDITY_COUNT; i++) {
        if (!stage->oddities[i])
            continue;
        sea_target_warn(stage->target, "%s: %" PRIu64 " %s", path, stage->oddities[i], texts[i][1]);
        sea_writer_add_diagnostic(stage->writer, first ? first->owner.upid : 0, texts[i][0], stage->oddities[i]);
    }
}

static void release(struct sea_stage *stage)
{
    for (struct sea_staged_process *each = sea_map_first(&stage->processes); each; each = sea_map_next(each)) {
        char *texts[] = { each->facts.name, each->facts.cmdline, each->facts.host, each->facts.cgroup,
                          each->facts.unit };
        for (size_t i = 0; i < SEA_COUNT(texts); i++)
            free(texts[i]);
    }
    for (struct sea_staged_line *line = sea_map_first(&stage->lines); line; line = sea_map_next(line)) {
        free(line->name);
        free(line->group_name);
        arrfree(line->opened);
    }
    for (struct sea_staged_track *track = sea_map_first(&stage->tracks); track; track = sea_map_next(track)) {
        free(track->kind);
        free(track->name);
    }
    struct sea_map *maps[] = { &stage->processes, &stage->lines, &stage->tracks, &stage->symbols, &stage->bearers };
    for (size_t i = 0; i < SEA_COUNT(maps); i++)
        sea_map_clear(maps[i]);
    sea_sorter_free(stage->sorter);
    arrfree(stage->args);
}

int sea_stage_import(struct sea_target *target, const struct sea_input_format *format, struct sea_input *input,
                     struct sea_error *error)
{
    struct sea_stage stage = { target,
                               target->writer,
                               .start_ts = INT64_MAX,
                               .end_ts = INT64_MIN,
                               .joins_threads = format->is_read_last,
                               .sorter = sea_sorter_new(target->job->path, SORT_BYTES) };
    int rc = format->stage(&stage, input, error);
    bool has_written = stage.is_aligned;
    for (struct sea_staged_line *line = sea_map_first(&stage.lines); line; line = sea_map_next(line))
        sea_stage_abandon(&stage, line);
    if (rc == 0 && (rc = account_for_damage(&stage, error)) == 0) {
        sea_stage_align(&stage, stage.start_ts, stage.end_ts);
        rc = sea_unstage(&stage, error);
    } else {
        sea_stage_close_tracks(&stage);
    }
    if (rc == 0)
        report_oddities(&stage, input->path);
    if (rc == 0 && !stage.items && !has_written)
        sea_target_warn(target, "%s has no events", input->path);
    release(&stage);
    return rc;
}
