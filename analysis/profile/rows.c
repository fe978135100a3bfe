/* Finds the node of a profile that a slice belongs to. */
#include "analysis/profile/profile_private.h"

#include "analysis/values.h"
#include "base/memory.h"
#include "base/os.h"
#include "storage/read/stacks.h"

/* The one copy of these bytes. */
static const void *intern(struct sea_rows *rows, struct sea_map *map, const void *bytes, size_t size)
{
    return sea_map_key(sea_map_find_or_add_in(&rows->arena, map, bytes, size, 0));
}

static const char *intern_text(struct sea_rows *rows, const char *text)
{
    return text ? intern(rows, &rows->texts, text, strlen(text) + 1) : NULL;
}

static const char *take_text(struct sea_rows *rows, char *text)
{
    const char *kept = intern_text(rows, text);
    free(text);
    return kept;
}

struct sea_rows *sea_rows_new(struct sea_reader *reader, const struct sea_profile_request *request)
{
    struct sea_rows *rows = SEA_NEW(struct sea_rows);
    rows->reader = reader;
    rows->request = request;
    rows->profile.is_of_samples = request->measure;
    rows->profile.runs = 1;
    static const struct sea_key no_key;
    rows->root.key = &no_key;
    arrput(rows->profile.nodes, &rows->root);
    return rows;
}

static int32_t number_in(struct sea_reader *reader, const char *sql, uint32_t id)
{
    sqlite3_stmt *row = sea_reader_select(reader, sql, id, 0);
    int32_t number = sqlite3_step(row) == SQLITE_ROW ? sqlite3_column_int(row, 0) : 0;
    sqlite3_reset(row);
    return number;
}

const struct sea_profile_context *sea_rows_context(struct sea_rows *rows, uint32_t upid, uint32_t utid)
{
    struct sea_profile_context context = { .unmatched_args = (1U << arrlenu(rows->request->selection.args)) - 1 };
    if (rows->request->by & (SEA_BY_PROCESS | SEA_BY_THREAD | SEA_BY_RANK)) {
        int64_t *rank = sea_map_find(&rows->ranks, &upid, sizeof(upid));
        if (!rank) {
            rank = sea_map_add(&rows->ranks, &upid, sizeof(upid), sizeof(*rank));
            *rank = sea_process_rank(rows->reader, upid);
        }
        context.key.rank_from_1 = *rank >= 0 && *rank < INT64_MAX ? *rank + 1 : 0;
    }
    if (rows->request->by & (SEA_BY_PROCESS | SEA_BY_THREAD)) {
        context.key.upid = upid;
        context.key.pid = number_in(rows->reader, "SELECT pid FROM process WHERE upid = ?", upid);
        context.key.process = take_text(rows, sea_process_name(rows->reader, upid));
    }
    if (rows->request->by & SEA_BY_THREAD) {
        context.key.utid = utid;
        context.key.tid = number_in(rows->reader, "SELECT tid FROM thread WHERE utid = ?", utid);
        context.key.thread = take_text(rows, sea_thread_name(rows->reader, utid));
    }
    return intern(rows, &rows->contexts, &context, sizeof(context));
}

const struct sea_profile_context *sea_rows_off_thread(struct sea_rows *rows, uint32_t upid)
{
    struct sea_profile_context context = *sea_rows_context(rows, upid, 0);
    context.key.is_off_thread = true;
    return intern(rows, &rows->contexts, &context, sizeof(context));
}

static void apply_arg(struct sea_rows *rows, struct sea_profile_context *context, const char *key,
                      const struct sea_value *value)
{
    const struct sea_profile_request *request = rows->request;
    for (size_t i = 0; i < arrlenu(request->by_args); i++)
        if (strcmp(request->by_args[i], key) == 0)
            context->key.args[i] = take_text(rows, sea_value_text(value));
    size_t length = strlen(key);
    for (size_t i = 0; i < arrlenu(request->selection.args); i++) {
        const char *condition = request->selection.args[i];
        if (strncmp(condition, key, length) != 0 || condition[length] != '=')
            continue;
        char *text = sea_value_text(value);
        context->unmatched_args &= ~(UINT64_C(1) << i);
        context->unmatched_args |= (uint64_t)!sea_pattern_matches(condition + length + 1, text) << i;
        free(text);
    }
}

const struct sea_profile_context *sea_rows_apply_args(struct sea_rows *rows, const struct sea_profile_context *context,
                                                      const struct sea_batch *batch, const struct sea_event *event)
{
    if (!rows->request->spills && sea_map_count(&rows->contexts) > SEA_MAX_NODES) {
        rows->is_full = true;
        return context;
    }
    struct sea_profile_context changed = *context;
    for (const struct sea_annotation *annotation = sea_batch_annotation(batch, event->first_annotation); annotation;
         annotation = sea_batch_annotation(batch, annotation->next)) {
        const char *key =
            annotation->type == SEA_ANNOTATION_ARG ? sea_reader_label(rows->reader, annotation->label)->name : NULL;
        char *element = key && annotation->element ? sea_arg_key(key, annotation) : NULL;
        if (key)
            apply_arg(rows, &changed, element ? element : key, &annotation->value);
        free(element);
    }
    return memcmp(&changed, context, sizeof(changed)) ? intern(rows, &rows->contexts, &changed, sizeof(changed))
                                                      : context;
}

static const char *text_if(struct sea_rows *rows, enum sea_grouping grouping, const char *text)
{
    return rows->request->by & grouping ? intern_text(rows, text) : NULL;
}

const struct sea_profile_context *sea_rows_enter_slice(struct sea_rows *rows, const struct sea_profile_context *context,
                                                       uint32_t label)
{
    const struct sea_label_info *slice = sea_reader_label(rows->reader, label);
    struct sea_profile_context inside = *context;
    inside.key.slice = text_if(rows, SEA_BY_SLICE, slice->name);
    inside.key.domain = text_if(rows, SEA_BY_DOMAIN, slice->domain);
    inside.key.kind = text_if(rows, SEA_BY_KIND, slice->kind);
    return intern(rows, &rows->contexts, &inside, sizeof(inside));
}

static void describe_function(struct sea_rows *rows, uint32_t id, struct sea_key *key)
{
    static const struct sea_symbol_info rare = { "[rarer calls]" };
    const struct sea_symbol_info *symbol = id == SEA_RARE_CALLS_SYMBOL ? &rare : sea_reader_symbol(rows->reader, id);
    key->name = text_if(rows, SEA_BY_NAME, symbol->name);
    key->module = text_if(rows, SEA_BY_MODULE, symbol->module ? sea_file_name(symbol->module) : NULL);
    key->file = text_if(rows, SEA_BY_LINE, symbol->file);
    key->line = key->file ? symbol->line : 0;
}

static const char *name_or_other(const struct sea_rows *rows, const char *name)
{
    const char *const *kept = rows->request->kept_names;
    bool stays = !rows->profile.other_names || sea_map_find(&rows->texts, name, strlen(name) + 1) ||
                 (kept[0] && sea_pattern_matches(kept[0], name)) || (kept[1] && sea_pattern_matches(kept[1], name));
    return stays ? name : SEA_OTHER_NAMES;
}

/* Returns whether it is selected. */
static bool describe_slice(struct sea_rows *rows, struct sea_cached_row *row, struct sea_key *key)
{
    const struct sea_label_info *label = sea_reader_label(rows->reader, row->label);
    bool is_selected = sea_selects_label(&rows->request->selection, label);
    row->is_counted = is_selected || sea_selects_label(&(struct sea_selection){ 0 }, label);
    if (!is_selected || row->context->unmatched_args)
        return false;
    key->name = text_if(rows, SEA_BY_NAME, name_or_other(rows, label->name ? label->name : ""));
    key->domain = text_if(rows, SEA_BY_DOMAIN, label->domain);
    key->kind = text_if(rows, SEA_BY_KIND, label->kind);
    return true;
}

static struct sea_node *node_for(struct sea_rows *rows, struct sea_node *parent, struct sea_key key, uint32_t label)
{
    bool is_flat = rows->request->shape == SEA_FLAT; /* so a key has one node, which can lie with it */
    void *kept =
        sea_map_find_or_add_in(&rows->arena, &rows->keys, &key, sizeof(key), is_flat ? sizeof(struct sea_node) : 0);
    const void *place[] = { parent, sea_map_key(kept) };
    struct sea_node *node =
        is_flat ? kept : sea_map_find_or_add_in(&rows->arena, &rows->nodes, place, sizeof(place), sizeof(*node));
    if (node->key)
        return node;
    rows->profile.shows_where |= key.is_off_thread && rows->request->by & SEA_BY_THREAD;
    rows->has_off_thread |= key.is_off_thread;
    key.is_off_thread = !key.is_off_thread;
    rows->profile.shows_where |= rows->has_off_thread && sea_map_find(&rows->keys, &key, sizeof(key));
    *node = (struct sea_node){ .key = place[1],
                               .parent = parent,
                               .index = (uint32_t)arrlenu(rows->profile.nodes),
                               .depth = parent->depth + 1,
                               .label = label,
                               .is_off_thread = !rows->request->measure };
    arrput(parent->children, node);
    arrput(rows->profile.nodes, node);
    return node;
}

void sea_rows_look_up(struct sea_rows *rows, struct sea_cached_row *row)
{
    if (rows->look_ups++ < SEA_COUNT(rows->filled))
        rows->filled[rows->look_ups - 1] = row;
    struct sea_key key = row->context->key;
    rows->is_full |= arrlen(rows->profile.nodes) > SEA_MAX_NODES && (!rows->request->spills || rows->request->measure);
    if (rows->is_full || (!rows->request->measure && !describe_slice(rows, row, &key)))
        return;
    if (rows->request->measure)
        describe_function(rows, row->label, &key);
    row->node = node_for(rows, rows->profile.nodes[row->parent->index], key, row->label);
}

static void carry_key(struct sea_rows *rows, struct sea_key *key)
{
    for (size_t i = 0; i < SEA_KEY_TEXTS; i++)
        *sea_key_text(key, i) = intern_text(rows, *sea_key_text(key, i));
}

const struct sea_profile_context *sea_rows_carry_context(struct sea_rows *rows, const struct sea_profile_context *old)
{
    struct sea_profile_context context = *old;
    carry_key(rows, &context.key);
    return intern(rows, &rows->contexts, &context, sizeof(context));
}

struct sea_node *sea_rows_carry_node(struct sea_rows *rows, const struct sea_node *old)
{
    struct sea_key key = *old->key;
    carry_key(rows, &key);
    return node_for(rows, &rows->root, key, old->label);
}

static void release_nodes(const struct sea_rows *rows)
{
    SEA_EACH(node, rows->profile.nodes) {
        sea_distribution_release(&(*node)->durations);
        arrfree((*node)->children);
    }
}

size_t sea_rows_start_afresh(struct sea_rows *rows, sea_carrier *carry_all, void *context)
{
    release_nodes(rows);
    arrsetlen(rows->profile.nodes, 1);
    if (rows->look_ups > SEA_COUNT(rows->filled))
        memset(rows->cache, 0, sizeof(rows->cache));
    for (size_t i = 0; i < SEA_MIN(rows->look_ups, SEA_COUNT(rows->filled)); i++)
        *rows->filled[i] = (struct sea_cached_row){ 0 };
    rows->look_ups = 0;
    struct sea_map old[] = { rows->texts, rows->keys, rows->contexts, rows->nodes };
    rows->texts = rows->keys = rows->contexts = rows->nodes = (struct sea_map){ 0 };
    struct sea_map_arena old_arena = rows->arena;
    rows->arena = (struct sea_map_arena){ 0 };
    size_t carried = carry_all(context);
    for (size_t i = 0; i < SEA_COUNT(old); i++)
        sea_map_forget(&old[i]);
    sea_map_arena_release(&old_arena);
    return carried;
}

void sea_rows_count_slices(struct sea_rows *rows)
{
    SEA_EACH(node, rows->profile.nodes) {
        if (!rows->request->measure && (rows->request->shape == SEA_TREE || (*node)->depth == 1)) {
            rows->profile.slices += (*node)->count;
            rows->profile.unfinished += (*node)->unfinished;
        }
    }
}

static int largest_first(const void *left, const void *right)
{
    const struct sea_node *a = *(struct sea_node *const *)left, *b = *(struct sea_node *const *)right;
    return a->total != b->total ? (a->total < b->total ? 1 : -1) : a->index < b->index ? -1 : 1;
}

int sea_rows_finish(struct sea_rows *rows, struct sea_error *error)
{
    if (rows->is_full)
        return sea_fail(error,
                        "there are more than %d rows or call paths; group by less or with --group-numbers, or select "
                        "less with --from, --to or another filter",
                        SEA_MAX_NODES);
    sea_rows_count_slices(rows);
    if (rows->profile.has_spilled)
        return 0;
    SEA_EACH(each, rows->profile.nodes) {
        struct sea_node *node = *each;
        node->self = SEA_MAX(node->self, 0); /* an imported slice may outlast its parent */
        if (node->children)
            qsort(node->children, arrlenu(node->children), sizeof(*node->children), largest_first);
    }
    return 0;
}

void sea_profile_free(struct sea_profile *profile)
{
    if (!profile)
        return;
    struct sea_rows *rows = (struct sea_rows *)profile;
    release_nodes(rows);
    arrfree(profile->nodes);
    sea_spill_free(rows->spill);
    struct sea_map *maps[] = { &rows->texts, &rows->keys, &rows->contexts, &rows->nodes };
    for (size_t i = 0; i < SEA_COUNT(maps); i++)
        sea_map_forget(maps[i]);
    sea_map_arena_release(&rows->arena);
    sea_map_clear(&rows->ranks);
    free(rows);
}
