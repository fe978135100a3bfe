#include "formats/import/buffer.h"

#include "base/units.h"
#include "storage/write/samples.h"

#include <inttypes.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

struct stack_key {
    int64_t pid, tid;
};

uint64_t sea_buffer_hash(uint64_t seed, const void *bytes, size_t size)
{
    uint64_t hash = XXH3_64bits_withSeed(bytes, size, seed);
    return hash ? hash : 1;
}

void sea_buffer_rename(char **name, const char *text)
{
    free(*name);
    *name = text ? sea_asprintf("%.*s", SEA_MAX_NAME_BYTES, text) : NULL;
}

struct sea_buffered_process *sea_buffer_process(struct sea_import_buffer *buffer, int64_t pid)
{
    struct sea_buffered_process *process = sea_map_find(&buffer->processes, &pid, sizeof(pid));
    if (!process) {
        process = sea_map_add(&buffer->processes, &pid, sizeof(pid), sizeof(*process));
        process->facts = (struct sea_process){ .pid = (int32_t)pid, .rank = -1, .uid = UINT32_MAX };
        process->is_joined = pid == SEA_UNKNOWN_PID;
    }
    return process;
}

struct sea_buffered_stack *sea_buffer_stack(struct sea_import_buffer *buffer, int64_t pid, int64_t tid)
{
    struct stack_key key = { pid, tid };
    if (buffer->last_stack && memcmp(sea_map_key(buffer->last_stack), &key, sizeof(key)) == 0)
        return buffer->last_stack;
    struct sea_buffered_stack *stack = sea_map_find_or_add(&buffer->stacks, &key, sizeof(key), sizeof(*stack));
    if (!stack->process)
        *stack = (struct sea_buffered_stack){ sea_buffer_process(buffer, pid), "thread", .owner.tid = (int32_t)tid,
                                              .first_ts = INT64_MAX };
    return buffer->last_stack = stack;
}

static uint64_t hash_text(uint64_t seed, const char *text)
{
    return text ? sea_buffer_hash(seed, text, strlen(text)) : seed + 1;
}

struct sea_buffered_track *sea_buffer_track(struct sea_import_buffer *buffer, struct sea_buffered_process *process,
                                            const char *kind, const char *name, uint64_t variant)
{
    uint64_t key[] = { (uintptr_t)process, hash_text(hash_text(0, kind), name), variant };
    struct sea_buffered_track *track = sea_map_find_or_add(&buffer->tracks, key, sizeof(key), sizeof(*track));
    if (!track->process)
        *track = (struct sea_buffered_track){ process, sea_strdup(kind), sea_strdup(name ? name : kind) };
    return track;
}

uint32_t sea_buffer_symbol(struct sea_import_buffer *buffer, const struct sea_symbol *symbol)
{
    uint64_t key[] = { hash_text(hash_text(hash_text(0, symbol->name), symbol->file), symbol->module), symbol->line,
                       symbol->offset };
    uint32_t *id = sea_map_find_or_add(&buffer->symbols, key, sizeof(key), sizeof(*id));
    if (!*id)
        *id = sea_writer_add_symbol(buffer->writer, symbol);
    return *id;
}

void sea_buffer_arg(struct sea_import_buffer *buffer, const char *key, uint32_t element, struct sea_value value)
{
    sea_buffer_labelled_arg(buffer, sea_writer_label(buffer->writer, key, NULL, NULL, 0), element, value);
}

void sea_buffer_labelled_arg(struct sea_import_buffer *buffer, uint32_t key, uint32_t element, struct sea_value value)
{
    bool is_full = arrlenu(buffer->args) >= SEA_MAX_ARGS_BYTES;
    buffer->stats[SEA_STAT_CUT_VALUE] += is_full || value.bytes > SEA_MAX_VALUE_BYTES;
    if (is_full)
        return;
    value.bytes = SEA_MIN(value.bytes, SEA_MAX_VALUE_BYTES);
    size_t size = sizeof(struct sea_buffered_arg) + value.bytes + -value.bytes % 8;
    char *arg = arraddnptr(buffer->args, size);
    memset(arg + size - 8, 0, 8);
    memcpy(arg, &(struct sea_buffered_arg){ value, key, element }, sizeof(struct sea_buffered_arg));
    if (value.bytes)
        memcpy(arg + sizeof(struct sea_buffered_arg), value.text, value.bytes);
}

struct sea_value sea_buffer_find_arg(struct sea_import_buffer *buffer, const char *key)
{
    uint32_t label = sea_writer_label(buffer->writer, key, NULL, NULL, 0);
    for (size_t offset = 0; offset < arrlenu(buffer->args);) {
        const struct sea_buffered_arg *arg = (const struct sea_buffered_arg *)(buffer->args + offset);
        struct sea_value value = arg->value;
        if (value.type == SEA_TEXT || value.type == SEA_BLOB)
            value.text = (const char *)(arg + 1);
        if (arg->label == label)
            return value;
        offset += sizeof(*arg) + arg->value.bytes + -arg->value.bytes % 8;
    }
    return sea_text(NULL);
}

void sea_buffer_flow_arg(struct sea_import_buffer *buffer, uint64_t key, uint32_t label, unsigned flags)
{
    sea_buffer_labelled_arg(buffer, label, flags, (struct sea_value){ SEA_FLOW_ARG, .bits = key });
}

bool sea_item_next_arg(const struct sea_item *item, size_t *offset, struct sea_annotation *annotation)
{
    if (*offset >= item->data_bytes)
        return false;
    const struct sea_buffered_arg *arg = (const struct sea_buffered_arg *)((const char *)(item + 1) + *offset);
    *annotation =
        (struct sea_annotation){ SEA_ANNOTATION_ARG, arg->label, .element = arg->element, .value = arg->value };
    if (annotation->value.type == SEA_TEXT || annotation->value.type == SEA_BLOB)
        annotation->value.text = (const char *)(arg + 1);
    *offset += sizeof(*arg) + arg->value.bytes + -arg->value.bytes % 8;
    return true;
}

bool sea_buffer_rebase(struct sea_import_buffer *buffer, int64_t *ts)
{
    if (!buffer->has_base && *ts > SEA_MAX_TIME) {
        buffer->base_ns = -(*ts - *ts % SEA_NS_PER_SECOND);
        sea_clock_relate(&buffer->clock, SEA_WALL, -buffer->base_ns, 0);
        buffer->has_base = true;
    }
    return !__builtin_add_overflow(*ts, buffer->base_ns, ts) && *ts > -SEA_MAX_TIME && *ts < SEA_MAX_TIME;
}

static void note_time(struct sea_import_buffer *buffer, struct sea_buffered_stack *stack, int64_t ts)
{
    buffer->start_ts = SEA_MIN(buffer->start_ts, ts);
    buffer->end_ts = SEA_MAX(buffer->end_ts, ts);
    if (stack)
        stack->first_ts = SEA_MIN(stack->first_ts, ts);
}

static void add(struct sea_sorter *sorter, struct sea_item *item, const void *data, size_t bytes)
{
    item->data_bytes = (uint32_t)bytes;
    struct sea_item *copy = sea_sorter_add(sorter, sizeof(*item) + bytes);
    *copy = *item;
    if (bytes)
        memcpy(copy + 1, data, bytes);
}

static void place(struct sea_import_buffer *buffer, struct sea_item *item)
{
    item->at.ts = sea_clamp_time(item->at.ts);
    item->at.order = ++buffer->items;
    note_time(buffer, item->type == SEA_ITEM_CALL ? NULL : item->stack, item->at.ts);
}

/* Of slices that begin together, the longer holds the shorter. */
static void add_slice(struct sea_import_buffer *buffer, struct sea_item *item, const char *args)
{
    buffer->stats[SEA_STAT_END_BEFORE_BEGIN] += item->end_ts < item->at.ts;
    item->end_ts = SEA_MAX(sea_clamp_time(item->end_ts), item->at.ts);
    if (item->end_ts < SEA_MAX_TIME)
        note_time(buffer, NULL, item->end_ts);
    if (!(item->flags & SEA_KEEPS_ORDER))
        item->at.tie = item->at.ts - item->end_ts;
    add(buffer->sorter, item, args, arrlenu(args));
}

static void want(struct sea_import_buffer *buffer, uint64_t identity)
{
    if (identity)
        sea_map_find_or_add(&buffer->bearers, &identity, sizeof(identity), sizeof(struct sea_bearer));
}

void sea_buffer_put(struct sea_import_buffer *buffer, struct sea_item *item)
{
    place(buffer, item);
    if (item->type == SEA_ITEM_LINK) {
        want(buffer, item->key);
        want(buffer, item->identity);
    }
    if ((item->type == SEA_ITEM_LINK || item->type == SEA_ITEM_FLOW) && !(item->flags & SEA_KEEPS_ORDER))
        item->at.tie = INT64_MAX;
    if (item->type == SEA_ITEM_SLICE)
        add_slice(buffer, item, buffer->args);
    else
        add(buffer->sorter, item, buffer->args, arrlenu(buffer->args));
    sea_array_clear(buffer->args);
}

void sea_buffer_counter(struct sea_import_buffer *buffer, int64_t ts, struct sea_buffered_stack *stack, uint32_t label,
                        struct sea_buffered_track *track, struct sea_value value)
{
    struct sea_item item = { { ts }, .bits = value.bits, stack, .track = track, .label = label };
    item.type = SEA_ITEM_COUNTER;
    item.value_type = (uint8_t)value.type;
    place(buffer, &item);
    add(buffer->sorter, &item, NULL, 0);
}

void sea_buffer_call(struct sea_import_buffer *buffer, int64_t ts, sea_item_writer *write, const void *data,
                     size_t bytes)
{
    struct sea_item item = { { ts }, .write = write, .type = SEA_ITEM_CALL };
    place(buffer, &item);
    add(buffer->sorter, &item, data, bytes);
}

static void open_slice(struct sea_import_buffer *buffer, struct sea_item *item)
{
    item->type = SEA_ITEM_SLICE;
    arrput(item->stack->opened, ((struct sea_opened){ *item }));
    sea_buffer_extend(buffer, item->stack);
}

void sea_buffer_begin(struct sea_import_buffer *buffer, struct sea_item *item)
{
    place(buffer, item);
    open_slice(buffer, item);
}

void sea_buffer_extend(struct sea_import_buffer *buffer, struct sea_buffered_stack *stack)
{
    char **args = &arrlast(stack->opened).args;
    if (arrlenu(*args) < SEA_MAX_ARGS_BYTES)
        sea_append(args, buffer->args, arrlenu(buffer->args));
    else
        buffer->stats[SEA_STAT_CUT_VALUE] += arrlenu(buffer->args) > 0;
    sea_array_clear(buffer->args);
}

static void close_innermost(struct sea_import_buffer *buffer, struct sea_buffered_stack *stack, int64_t ts,
                            uint16_t flags)
{
    struct sea_opened slice = arrpop(stack->opened);
    slice.item.end_ts = ts;
    slice.item.flags |= flags;
    /* One with no length stays where it was among those that end and begin at its time. */
    if (ts == slice.item.at.ts) {
        slice.item.least_depth = arrlenu(stack->opened);
        slice.item.flags |= SEA_KEEPS_ORDER;
        const struct sea_item *parent = arrlenu(stack->opened) ? &arrlast(stack->opened).item : NULL;
        slice.item.at.tie = parent && parent->at.ts == ts ? 0 : INT64_MIN;
    }
    add_slice(buffer, &slice.item, slice.args);
    arrfree(slice.args);
}

void sea_buffer_end(struct sea_import_buffer *buffer, struct sea_item *item)
{
    struct sea_buffered_stack *stack = item->stack;
    int64_t ts = sea_clamp_time(item->at.ts);
    if (!arrlenu(stack->opened)) {
        buffer->stats[SEA_STAT_UNMATCHED_END]++;
        item->at.ts = SEA_MIN(stack->first_ts, ts);
        item->flags = SEA_NO_BEGIN;
        sea_buffer_begin(buffer, item);
        /* Before all that it holds, of which some may be just as long. */
        arrlast(stack->opened).item.at.order = 0;
    }
    sea_buffer_extend(buffer, stack);
    close_innermost(buffer, stack, ts, 0);
}

void sea_buffer_edge(struct sea_import_buffer *buffer, struct sea_item *item)
{
    place(buffer, item);
    add(buffer->edges, item, buffer->args, arrlenu(buffer->args));
    sea_array_clear(buffer->args);
}

static int pair_edges(struct sea_import_buffer *buffer, struct sea_error *error)
{
    size_t unstepped_bytes = 0;
    for (const struct sea_item *edge; (edge = sea_sorter_next(buffer->edges));) {
        struct sea_item item = *edge;
        sea_append(&buffer->args, edge + 1, edge->data_bytes);
        (item.flags & SEA_IS_END ? sea_buffer_end : open_slice)(buffer, &item);
        if ((unstepped_bytes += sizeof(item) + edge->data_bytes) < SEA_BYTES_PER_STEP)
            continue;
        unstepped_bytes = 0;
        if (sea_buffer_step(buffer, 1, error) < 0)
            return -1;
    }
    return sea_sorter_check(buffer->edges, error);
}

void sea_buffer_give_up(struct sea_import_buffer *buffer, struct sea_buffered_stack *stack, int64_t ts)
{
    if (arrlenu(stack->opened))
        close_innermost(buffer, stack, sea_clamp_time(ts), SEA_NO_END);
}

void sea_buffer_abandon(struct sea_import_buffer *buffer, struct sea_buffered_stack *stack)
{
    while (arrlenu(stack->opened))
        close_innermost(buffer, stack, SEA_MAX_TIME, SEA_NO_END);
    stack->first_ts = INT64_MAX;
}

static void write_gap(struct sea_import_buffer *buffer, const struct sea_item *item, const void *data)
{
    const struct sea_buffered_gap *gap = data;
    struct sea_owner owner = gap->process ? gap->process->owner : (struct sea_owner){ 0 };
    const struct sea_known_thread *thread = sea_registry_find_thread(&buffer->target->threads, gap->tid);
    if (gap->tid && thread && thread->owner.upid == owner.upid)
        owner = thread->owner;
    int64_t ts = sea_target_time(buffer->target, item->at.ts), end_ts = sea_target_time(buffer->target, gap->end_ts);
    if (gap->is_stall) {
        sea_writer_add_stall(buffer->writer, &owner, ts, end_ts);
        return;
    }
    uint64_t events = gap->events < UINT32_MAX ? gap->events : SEA_UNKNOWN_COUNT; /* so that sums cannot overflow */
    sea_writer_add_loss(buffer->writer, &owner, ts, end_ts, events, gap->reason);
    if (events == SEA_UNKNOWN_COUNT)
        return;
    struct sea_buffered_process *process = gap->process ? gap->process : sea_map_first(&buffer->processes);
    if (!process || strcmp(gap->reason, SEA_SAMPLES_LOST) == 0)
        sea_target_count(buffer->target, 0, &(struct sea_ledger){ .dropped = events });
    else
        process->ledger.dropped += events;
}

void sea_buffer_gap(struct sea_import_buffer *buffer, int64_t ts, const struct sea_buffered_gap *gap)
{
    sea_buffer_call(buffer, ts, write_gap, gap, sizeof(*gap));
}

void sea_buffer_damage(struct sea_import_buffer *buffer, const char *path, uint64_t offset, const char *cause)
{
    if (buffer->is_damaged)
        sea_target_warn(buffer->target, "%s; what came before is imported", buffer->damage.text);
    buffer->is_damaged = true;
    buffer->damage_offset = offset;
    sea_error_set(&buffer->damage, "%s: at byte %" PRIu64 ": %s", path, offset, cause);
}

int sea_buffer_step(struct sea_import_buffer *buffer, double share_read, struct sea_error *error)
{
    if (sea_map_count(&buffer->stacks) + sea_map_count(&buffer->tracks) >= SEA_MAX_TRACKS)
        buffer->target->is_out_of_tracks = true;
    if (sea_sorter_check(buffer->sorter, error) < 0 || sea_sorter_check(buffer->edges, error) < 0)
        return -1;
    return sea_target_step(buffer->target, share_read * 0.8, error);
}

void sea_buffer_align(struct sea_import_buffer *buffer, int64_t start_ts, int64_t end_ts)
{
    buffer->start_ts = start_ts;
    buffer->end_ts = end_ts;
    if (buffer->is_aligned)
        sea_target_cover(buffer->target, start_ts, end_ts);
    else
        sea_target_align(buffer->target, &buffer->clock, start_ts, end_ts);
    buffer->is_aligned = true;
}

#define AS_TEXTS(id, name, words) { name, words },
static const char *const stat_texts[][2] = { SEA_IMPORT_STATS(AS_TEXTS) };

/* Fails if the session would have little of the file. */
static int account_for_omissions(struct sea_import_buffer *buffer, const struct sea_input *input,
                                 struct sea_error *error)
{
    uint64_t unsupported = buffer->stats[SEA_STAT_UNSUPPORTED], malformed = buffer->stats[SEA_STAT_MALFORMED];
    if (buffer->is_damaged && !buffer->items)
        return sea_fail(error, "%s; use another copy of it", buffer->damage.text);
    if (!buffer->is_aligned && unsupported + malformed > buffer->items)
        return sea_fail(error, "%s: %" PRIu64 " %s, which is most of it; check how it was recorded", input->path,
                        SEA_MAX(unsupported, malformed),
                        stat_texts[unsupported > malformed ? SEA_STAT_UNSUPPORTED : SEA_STAT_MALFORMED][1]);
    if (!buffer->is_damaged)
        return 0;
    if (input->file && buffer->damage_offset < input->file_bytes / 2)
        return sea_fail(error, "%s, so most of it is unreadable; use another copy of it, or cut it off there",
                        buffer->damage.text);
    sea_target_warn(buffer->target, "%s; what came before is imported", buffer->damage.text);
    sea_buffer_gap(buffer, buffer->end_ts,
                   &(struct sea_buffered_gap){ NULL, buffer->end_ts, SEA_UNKNOWN_COUNT, .reason = "damaged_input" });
    return 0;
}

static void report_stats(const struct sea_import_buffer *buffer, const char *path)
{
    const struct sea_buffered_process *first = sea_map_first(&buffer->processes);
    for (size_t i = 0; i < SEA_IMPORT_STAT_COUNT; i++) {
        if (!buffer->stats[i])
            continue;
        sea_target_warn(buffer->target, "%s: %" PRIu64 " %s", path, buffer->stats[i], stat_texts[i][1]);
        sea_writer_add_diagnostic(buffer->writer, first ? first->owner.upid : 0, stat_texts[i][0], buffer->stats[i]);
    }
}

static void release(struct sea_import_buffer *buffer)
{
    for (struct sea_buffered_process *each = sea_map_first(&buffer->processes); each; each = sea_map_next(each)) {
        char *texts[] = { each->facts.name,   each->facts.cmdline, each->facts.host,
                          each->facts.cgroup, each->facts.unit,    each->labels };
        for (size_t i = 0; i < SEA_COUNT(texts); i++)
            free(texts[i]);
    }
    for (struct sea_buffered_stack *stack = sea_map_first(&buffer->stacks); stack; stack = sea_map_next(stack)) {
        free(stack->name);
        free(stack->group_name);
        arrfree(stack->opened);
    }
    for (struct sea_buffered_track *track = sea_map_first(&buffer->tracks); track; track = sea_map_next(track)) {
        free(track->kind);
        free(track->name);
    }
    struct sea_map *maps[] = { &buffer->processes, &buffer->stacks,  &buffer->tracks,
                               &buffer->symbols,   &buffer->bearers, &buffer->frames };
    for (size_t i = 0; i < SEA_COUNT(maps); i++)
        sea_map_clear(maps[i]);
    sea_sorter_free(buffer->sorter);
    arrfree(buffer->args);
    arrfree(buffer->symbols_of_stack);
    arrfree(buffer->intervals);
}

int sea_buffer_import(struct sea_target *target, const struct sea_importer *format, struct sea_input *input,
                      struct sea_error *error)
{
    struct sea_import_buffer buffer = { target,
                                        target->writer,
                                        .threads.writer = target->writer,
                                        .start_ts = INT64_MAX,
                                        .end_ts = INT64_MIN,
                                        .joins_threads = format->is_read_last,
                                        .sorter = sea_sorter_new(target->job->path, SEA_SORT_BYTES),
                                        .edges = sea_sorter_new(target->job->path, SEA_SORT_BYTES) };
    int rc = format->buffer(&buffer, input, error);
    if (rc == 0)
        rc = pair_edges(&buffer, error);
    sea_sorter_free(buffer.edges);
    bool has_events = buffer.items || buffer.is_aligned;
    target->has_events |= has_events;
    for (struct sea_buffered_stack *stack = sea_map_first(&buffer.stacks); stack; stack = sea_map_next(stack))
        sea_buffer_abandon(&buffer, stack);
    if (rc == 0 && (rc = account_for_omissions(&buffer, input, error)) == 0) {
        sea_buffer_align(&buffer, buffer.start_ts, buffer.end_ts);
        rc = sea_buffer_flush(&buffer, error);
    } else {
        sea_buffer_close_tracks(&buffer);
    }
    if (rc == 0)
        report_stats(&buffer, input->path);
    if (rc == 0 && !has_events && target->input_count > 1)
        sea_target_warn(target, "%s has no events", input->path);
    release(&buffer);
    return rc;
}
