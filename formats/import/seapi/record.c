/* What each of Intel SEAPI's records means. The kinds and flows are those that the daemon gives the same calls. */
#include "formats/import/seapi/seapi.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

enum { MAX_FRAMES = 256 };

struct sea_buffered_stack *sea_seapi_stack(struct sea_seapi_import *import, int64_t pid, int64_t tid)
{
    struct sea_import_buffer *buffer = import->buffer;
    size_t stacks = sea_map_count(&buffer->stacks);
    struct sea_buffered_stack *stack =
        sea_buffer_stack(buffer, import->pid, tid); /* tracks are numbered across groups */
    if (sea_map_count(&buffer->stacks) == stacks)
        return stack;
    stack->name = sea_seapi_read_text(import, "%" PRId64 ",%" PRId64 ".tid", pid, tid);
    if (tid < 0) {
        stack->kind = "custom";
        stack->name = stack->name ? stack->name : sea_seapi_read_text(import, "-1,%" PRId64 ".tid", tid);
        stack->group_name = pid < 0 ? sea_seapi_read_text(import, "%" PRId64 ".pid", pid) : NULL;
    }
    return stack;
}

static const char *name_of(struct sea_seapi_import *import, uint64_t handle, const char *otherwise)
{
    if (!handle)
        return otherwise;
    char **text = sea_map_find_or_add(&import->strings, &handle, sizeof(handle), sizeof(*text));
    if (!*text && !(*text = sea_seapi_read_text(import, "%" PRIu64 ".str", handle)))
        *text = sea_asprintf("(string 0x%" PRIx64 ")", handle);
    return *text;
}

/* As module+offset, which addr2line takes. Only modules with ITT are listed, so the nearest may be far below. */
static uint32_t symbol_at(struct sea_seapi_import *import, uint64_t address)
{
    const uint64_t largest_module_bytes = UINT64_C(1) << 30;
    struct sea_symbol symbol = { .offset = address };
    SEA_EACH(module, import->modules)
        if (address - module->base < SEA_MIN(symbol.offset, largest_module_bytes))
            symbol = (struct sea_symbol){ .module = module->path, .offset = address - module->base };
    const char *slash = symbol.module ? strrchr(symbol.module, '/') : NULL;
    char name[320];
    snprintf(name, sizeof(name), "%.256s%s0x%" PRIx64,
             slash           ? slash + 1
             : symbol.module ? symbol.module
                             : "",
             symbol.module ? "+" : "", symbol.offset);
    symbol.name = name;
    return sea_buffer_symbol(import->buffer, &symbol);
}

static void buffer_stack(struct sea_seapi_import *import, const struct sea_seapi_record *record)
{
    uint32_t symbols[MAX_FRAMES];
    size_t count = SEA_MIN(record->data_bytes / import->pointer_bytes, MAX_FRAMES);
    for (size_t i = 0; i < count; i++) {
        uint64_t address = 0;
        memcpy(&address, record->data + i * import->pointer_bytes, import->pointer_bytes);
        symbols[i] = symbol_at(import, address);
    }
    if (count)
        sea_buffer_arg(
            import->buffer, "stack", 0,
            (struct sea_value){ SEA_STACK, .bits = sea_writer_stack(import->buffer->writer, symbols, count) });
}

static uint32_t label_of(struct sea_seapi_import *import, const struct sea_seapi_record *record, const char *kind,
                         const char *otherwise)
{
    uint32_t symbol = record->function && !record->name ? symbol_at(import, record->function) : 0;
    return sea_writer_label(import->buffer->writer, symbol ? NULL : name_of(import, record->name, otherwise),
                            import->domain, kind, symbol);
}

static uint64_t identity_of(const uint64_t id[2])
{
    return id[0] ? sea_buffer_hash(0, id, 2 * sizeof(*id)) : 0;
}

static uint64_t key_of(const struct sea_seapi_import *import, const struct sea_seapi_record *record, uint64_t family)
{
    return sea_buffer_hash(identity_of(record->id) + family, import->domain, strlen(import->domain));
}

/* SEAPI keeps every number as a double. */
static struct sea_value number_of(double real)
{
    bool is_integer = fabs(real) <= 0x1p53 && real == trunc(real);
    return is_integer ? sea_int((int64_t)real) : (struct sea_value){ SEA_REAL, .real = real };
}

static void put_link(struct sea_seapi_import *import, const struct sea_item *at, uint64_t from, uint64_t to,
                     const char *kind, uint8_t flags)
{
    uint32_t label = sea_writer_label(import->buffer->writer, kind, NULL, NULL, 0);
    sea_buffer_put(
        import->buffer,
        &(struct sea_item){
            { at->at.ts }, .stack = at->stack, .key = from, to, label, .type = SEA_ITEM_LINK, .flags = flags });
}

/* An event with a parent needs an identity for the link, whether or not it has an id. */
static void identify(struct sea_seapi_import *import, const struct sea_seapi_record *record, struct sea_item *item)
{
    item->identity = identity_of(record->id);
    if (!record->parent[0])
        return;
    if (!item->identity)
        item->identity = import->buffer->items + 1;
    put_link(import, item, identity_of(record->parent), item->identity, "parent_of", SEA_LINK_IS_PARENT);
}

static void take_task(struct sea_seapi_import *import, const struct sea_seapi_record *record, struct sea_item *item)
{
    struct sea_import_buffer *buffer = import->buffer;
    if (item->stack->first_ts == INT64_MAX || !arrlenu(import->stacks) || arrlast(import->stacks) != item->stack)
        arrput(import->stacks, item->stack);
    item->label = label_of(import, record, "task", "(unnamed)");
    if (record->type == SEA_SEAPI_END) {
        sea_buffer_end(buffer, item);
        return;
    }
    identify(import, record, item);
    buffer_stack(import, record);
    if (record->value > 0 && record->value < (double)SEA_MAX_TIME) { /* its length, with no end to follow */
        item->end_ts = item->at.ts + (int64_t)record->value;
        sea_buffer_put(buffer, item);
    } else {
        sea_buffer_begin(buffer, item);
    }
}

static void take_span_part(struct sea_seapi_import *import, const struct sea_seapi_record *record,
                           struct sea_item *item, enum sea_seapi_type begin_type, const char *kind)
{
    item->label = label_of(import, record, kind, begin_type == SEA_SEAPI_BEGIN_FRAME ? import->domain : "(unnamed)");
    item->track = sea_buffer_track(import->buffer, item->stack->process, kind, import->domain, 0);
    item->key = key_of(import, record, begin_type);
    item->type = record->type == begin_type ? SEA_ITEM_SPAN_BEGIN : SEA_ITEM_SPAN_END;
    if (item->type == SEA_ITEM_SPAN_BEGIN) {
        identify(import, record, item);
        buffer_stack(import, record);
    }
    sea_buffer_put(import->buffer, item);
}

static void name_process(struct sea_buffered_process *process, const char *path)
{
    const char *name = path + strlen(path);
    while (name > path && name[-1] != '/' && name[-1] != '\\')
        name--;
    sea_buffer_rename(&process->facts.name, name);
    sea_buffer_rename(&process->facts.cmdline, path);
}

static void take_metadata(struct sea_seapi_import *import, const struct sea_seapi_record *record, struct sea_item *item)
{
    struct sea_import_buffer *buffer = import->buffer;
    const char *key = name_of(import, record->name, "(unnamed)");
    if (!record->id[0] && record->data && strcmp(key, "__process__") == 0) {
        if (record->pid == import->pid)
            name_process(item->stack->process, record->data);
        return;
    }
    sea_buffer_arg(buffer, key, 0, record->data ? sea_text(record->data) : number_of(record->value));
    const struct sea_opened *opened = item->stack->opened;
    if (!record->id[0]) {
        item->type = SEA_ITEM_INSTANT;
        item->label = label_of(import, record, "process", "(unnamed)");
        sea_buffer_put(buffer, item);
    } else if (arrlenu(opened) && arrlast(opened).item.identity == identity_of(record->id)) {
        sea_buffer_extend(buffer, item->stack);
    } else {
        item->type = SEA_ITEM_SPAN_ARGS;
        item->key = key_of(import, record, SEA_SEAPI_BEGIN_OVERLAPPED);
        sea_buffer_put(buffer, item);
    }
}

static const char *scope_of(const char *text)
{
    static const char *const scopes[][2] = {
        { "global", "global" }, { "track_group", "process" }, { "task", "task" }, { "marker", "marker" }
    };
    for (size_t i = 0; text && i < SEA_COUNT(scopes); i++)
        if (strcmp(text, scopes[i][0]) == 0)
            return scopes[i][1];
    return "thread";
}

static void take_counter(struct sea_seapi_import *import, const struct sea_seapi_record *record, struct sea_item *item)
{
    struct sea_value value = number_of(record->value);
    item->type = SEA_ITEM_COUNTER;
    item->label = label_of(import, record, "counter", "counter");
    item->track = sea_buffer_track(import->buffer, item->stack->process, "counter", name_of(import, record->name, NULL),
                                   item->label);
    item->value_type = (uint8_t)value.type;
    item->bits = value.bits;
    sea_buffer_put(import->buffer, item);
}

/* Its data is "key=value,key=value". */
static void take_snapshot(struct sea_seapi_import *import, const struct sea_seapi_record *record, struct sea_item *item)
{
    sea_buffer_arg(import->buffer, "object", 0, (struct sea_value){ SEA_UINT, .bits = record->id[0] });
    for (char *rest = record->data, *pair; record->data && (pair = strtok_r(rest, ",", &rest));) {
        char *value = strchr(pair, '=');
        if (value)
            *value++ = '\0';
        sea_buffer_arg(import->buffer, value ? pair : "state", 0, sea_text(value ? value : pair));
    }
    item->type = SEA_ITEM_INSTANT;
    item->label = label_of(import, record, "snapshot", "snapshot");
    sea_buffer_put(import->buffer, item);
}

/* With no id it starts at the open task, which a clock domain may have put at another time than this record. */
static void take_relation(struct sea_seapi_import *import, const struct sea_seapi_record *record, struct sea_item *item)
{
    uint64_t from = identity_of(record->id);
    if (!from && arrlenu(item->stack->opened)) {
        struct sea_item *current = &arrlast(item->stack->opened).item;
        from = current->identity = current->identity ? current->identity : current->at.order;
    }
    put_link(import, item, from, identity_of(record->parent), name_of(import, record->name, "related_to"), 0);
}

void sea_seapi_take_record(struct sea_seapi_import *import, const struct sea_seapi_record *record)
{
    if (record->ts < 0 || record->ts >= SEA_MAX_TIME) {
        import->buffer->stats[SEA_STAT_MALFORMED]++;
        return;
    }
    struct sea_item item = { { record->ts }, .stack = sea_seapi_stack(import, record->pid, record->tid) };
    switch (record->type) {
    case SEA_SEAPI_BEGIN:
    case SEA_SEAPI_END:
        take_task(import, record, &item);
        break;
    case SEA_SEAPI_BEGIN_OVERLAPPED:
    case SEA_SEAPI_END_OVERLAPPED:
        take_span_part(import, record, &item, SEA_SEAPI_BEGIN_OVERLAPPED, "overlapped");
        break;
    case SEA_SEAPI_BEGIN_FRAME:
    case SEA_SEAPI_END_FRAME:
        take_span_part(import, record, &item, SEA_SEAPI_BEGIN_FRAME, record->name ? "region" : "frame");
        break;
    case SEA_SEAPI_OBJECT_NEW:
    case SEA_SEAPI_OBJECT_DELETE:
        take_span_part(import, record, &item, SEA_SEAPI_OBJECT_NEW, "object");
        break;
    case SEA_SEAPI_METADATA:
        take_metadata(import, record, &item);
        break;
    case SEA_SEAPI_MARKER:
        item.type = SEA_ITEM_INSTANT;
        item.identity = identity_of(record->id);
        item.label = label_of(import, record, scope_of(record->data), "(unnamed)");
        sea_buffer_put(import->buffer, &item);
        break;
    case SEA_SEAPI_COUNTER:
        take_counter(import, record, &item);
        break;
    case SEA_SEAPI_OBJECT_SNAPSHOT:
        take_snapshot(import, record, &item);
        break;
    default:
        take_relation(import, record, &item);
    }
}
