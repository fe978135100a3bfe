/* A sample and its stack are separate events, and the modules may be listed only at the log's end. So the pieces wait
 * in a sorter, where those of one time and thread meet. */
#include "formats/import/etl/etl.h"

#include <inttypes.h>

enum { MAX_CACHED_PLACES = 1 << 19 };
enum piece_type { SAMPLE, STACK, KEY };

struct piece {
    struct sea_sort_key at; /* the tie is the tid */
    struct sea_buffered_stack *thread;
    enum piece_type type;
    uint32_t count;
    uint64_t numbers[]; /* addresses from the innermost, or a key */
};

struct module {
    uint64_t start, size;
    int64_t loaded_at, unloaded_at;
    char *path;
};

struct cached_stack {
    int64_t told_at;
    uint64_t *addresses;
};

static struct sea_value field_of(const struct sea_etw_item *item, const char *key)
{
    for (const struct sea_etw_field *field = item->fields; field < item->fields + item->field_count; field++)
        if (strcmp(field->key->text, key) == 0)
            return field->value;
    return sea_text(NULL);
}

static void read_numbers(const struct sea_etw_item *item, const char *key, uint64_t **numbers)
{
    for (const struct sea_etw_field *field = item->fields; field < item->fields + item->field_count; field++)
        if (strcmp(field->key->text, key) == 0)
            arrput(*numbers, field->value.bits);
}

static struct module **modules_of(struct sea_etl_samples *samples, int32_t pid)
{
    return sea_map_find_or_add(&samples->modules, &pid, sizeof(pid), sizeof(struct module *));
}

static void take_image(struct sea_etl_samples *samples, int64_t ts, const struct sea_etw_item *item)
{
    struct module **modules = modules_of(samples, (int32_t)field_of(item, "ProcessId").bits), *module = NULL;
    struct sea_value path = field_of(item, "FileName");
    uint64_t start = field_of(item, "ImageBase").bits;
    bool is_load = strcmp(item->name->text, "Load") == 0;
    SEA_EACH(each, *modules)
        module = each->start == start && each->unloaded_at == INT64_MAX ? each : module;
    if (module && is_load)
        module->unloaded_at = ts;
    if ((!module || is_load) && path.type == SEA_TEXT) {
        module = arraddnptr(*modules, 1);
        *module = (struct module){ start, field_of(item, "ImageSize").bits, is_load ? ts : INT64_MIN, INT64_MAX,
                                   sea_asprintf("%.*s", (int)path.bytes, path.text) };
    }
    if (module && strcmp(item->name->text, "Unload") == 0)
        module->unloaded_at = ts;
}

static void add_piece(struct sea_etl_samples *samples, int64_t ts, const struct sea_etw_item *item,
                      struct sea_buffered_stack *thread, enum piece_type type, const char *key)
{
    sea_array_clear(samples->numbers);
    read_numbers(item, key, &samples->numbers);
    uint32_t count = (uint32_t)arrlenu(samples->numbers);
    if (!count)
        return;
    struct piece *piece = sea_sorter_add(samples->pieces, sizeof(*piece) + count * sizeof(uint64_t));
    *piece = (struct piece){ { ts, item->tid, type == SAMPLE ? 0 : ++samples->order }, thread, type, count };
    memcpy(piece->numbers, samples->numbers, count * sizeof(uint64_t));
}

void sea_etl_take_sample(struct sea_etl_output *output, int64_t ts, const struct sea_etw_item *item,
                         struct sea_buffered_stack *thread)
{
    if (!output->samples.pieces)
        output->samples.pieces = sea_sorter_new(output->buffer->target->job->path, SEA_SORT_BYTES);
    add_piece(&output->samples, ts, item, thread, SAMPLE, "InstructionPointer");
}

void sea_etl_note_for_samples(struct sea_etl_output *output, int64_t ts, const struct sea_etw_item *item)
{
    struct sea_etl_samples *samples = &output->samples;
    const char *class = item->name->domain, *name = item->name->text;
    if (strcmp(class, "Image") == 0)
        take_image(samples, ts, item);
    if (!samples->pieces || strcmp(class, "StackWalk") != 0)
        return;
    if (sea_starts_with(name, "Stack")) {
        bool is_key = sea_starts_with(name, "StackKey");
        add_piece(samples, sea_etw_ns(&output->clock, field_of(item, "EventTimeStamp").integer), item, NULL,
                  is_key ? KEY : STACK, is_key ? "StackKey" : "Stack");
    } else if (sea_starts_with(name, "Key")) {
        uint64_t key = field_of(item, "StackKey").bits;
        struct cached_stack **stacks = sea_map_find_or_add(&samples->cached, &key, sizeof(key), sizeof(void *));
        arrput(*stacks, (struct cached_stack){ ts });
        read_numbers(item, "Stack", &arrlast(*stacks).addresses);
    }
}

static const struct module *find_module(const struct module *modules, uint64_t address, int64_t ts)
{
    SEA_EACH(module, modules)
        if (address - module->start < module->size && ts >= module->loaded_at && ts <= module->unloaded_at)
            return module;
    return NULL;
}

/* The kernel and its drivers are modules of the pid 0. */
static void push_address(struct sea_etl_output *output, int32_t pid, uint64_t address, int64_t ts)
{
    struct sea_etl_samples *samples = &output->samples;
    const uint64_t key[] = { (uint64_t)pid, address };
    if (sea_map_count(&samples->places) == MAX_CACHED_PLACES)
        sea_map_clear(&samples->places);
    struct place {
        const struct module *module;
        uint32_t symbol;
    } *place = sea_map_find_or_add(&samples->places, key, sizeof(key), sizeof(*place));
    if (!place->module || ts > place->module->unloaded_at) {
        const struct module *module = find_module(*modules_of(samples, pid), address, ts);
        place->module = module = module ? module : find_module(*modules_of(samples, 0), address, ts);
        const char *backslash = module ? strrchr(module->path, '\\') : NULL;
        char *name =
            module ? sea_asprintf("%s+0x%" PRIx64, backslash ? backslash + 1 : module->path, address - module->start)
                   : NULL;
        place->symbol =
            sea_buffer_code(output->buffer, (struct sea_symbol){ name, .module = module ? module->path : NULL,
                                                                 .offset = module ? address - module->start : 0 });
        free(name);
    }
    sea_buffer_push_frame(output->buffer, place->symbol);
}

/* A key stands for the stack that is told next. */
static const uint64_t *cached_addresses(struct sea_etl_samples *samples, uint64_t key, int64_t ts)
{
    struct cached_stack **stacks = sea_map_find(&samples->cached, &key, sizeof(key));
    size_t low = 0, count = stacks ? arrlenu(*stacks) : 0;
    for (size_t high = count; low < high;) {
        size_t middle = (low + high) / 2;
        if ((*stacks)[middle].told_at < ts)
            low = middle + 1;
        else
            high = middle;
    }
    return low < count ? (*stacks)[low].addresses : NULL;
}

static void join_pieces(struct sea_etl_output *output)
{
    struct sea_import_buffer *buffer = output->buffer;
    for (const struct piece *piece = sea_sorter_next(output->samples.pieces); piece;) {
        struct piece sample = *piece;
        uint64_t address = *piece->numbers;
        while ((piece = sea_sorter_next(output->samples.pieces)) && sample.type == SAMPLE && piece->type != SAMPLE &&
               piece->at.ts == sample.at.ts && piece->at.tie == sample.at.tie) {
            const uint64_t *cached =
                piece->type == KEY ? cached_addresses(&output->samples, *piece->numbers, sample.at.ts) : NULL;
            buffer->stats[SEA_STAT_UNKNOWN_ID] += piece->type == KEY && !cached;
            for (size_t i = 0; i < (piece->type == KEY ? arrlenu(cached) : piece->count); i++)
                push_address(output, sea_etl_pid_of(output, sample.thread), cached ? cached[i] : piece->numbers[i],
                             sample.at.ts);
        }
        if (sample.type != SAMPLE) /* the stack of another event */
            continue;
        if (!arrlen(buffer->symbols_of_stack))
            push_address(output, sea_etl_pid_of(output, sample.thread), address, sample.at.ts);
        sea_buffer_sample(buffer, &(struct sea_buffered_sample){ sample.thread, sample.at.ts, -1,
                                                                 sea_buffer_end_frames(buffer, false) });
    }
}

int sea_etl_finish_samples(struct sea_etl_output *output, struct sea_error *error)
{
    struct sea_etl_samples *samples = &output->samples;
    int rc = 0;
    if (samples->pieces) {
        join_pieces(output);
        rc = sea_sorter_check(samples->pieces, error);
        sea_sorter_free(samples->pieces);
    }
    for (struct module **modules = sea_map_first(&samples->modules); modules; modules = sea_map_next(modules)) {
        SEA_EACH(module, *modules)
            free(module->path);
        arrfree(*modules);
    }
    for (struct cached_stack **stacks = sea_map_first(&samples->cached); stacks; stacks = sea_map_next(stacks)) {
        SEA_EACH(stack, *stacks)
            arrfree(stack->addresses);
        arrfree(*stacks);
    }
    sea_map_clear(&samples->modules);
    sea_map_clear(&samples->cached);
    sea_map_clear(&samples->places);
    arrfree(samples->numbers);
    return rc;
}
