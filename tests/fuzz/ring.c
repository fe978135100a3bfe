/* The input is a script that fills a region with definitions and with two threads' records: mostly well formed, to
 * reach every handler, and otherwise raw bytes anywhere. */
#include "tests/fuzz/daemon.h"

enum { THREADS = 2 };

struct script {
    const uint8_t *at, *end;
    struct sea_region region;
    uint32_t heads[THREADS];
};

static uint8_t byte(struct script *script)
{
    return script->at < script->end ? *script->at++ : 0;
}

/* Small, so that ids meet, unless the script asks for more. */
static uint64_t number(struct script *script)
{
    uint64_t value = byte(script);
    for (int more = value == UINT8_MAX ? 8 : 0; more; more--)
        value = value << 8 | byte(script);
    return value;
}

static void define(struct script *script)
{
    _Atomic uint32_t *used = &script->region.control->definition_bytes;
    uint32_t *out = (uint32_t *)(sea_region_definitions(&script->region) + *used % 65536 / 4 * 4);
    struct sea_definition definition = { byte(script) % (SEA_DEFINE_FACT + 2), byte(script) % 2, byte(script) % 80 };
    memcpy(out, &definition, sizeof(definition));
    for (uint32_t i = 0; i < definition.bytes / 4; i++)
        out[2 + i] = (uint32_t)number(script);
    *used += sea_definition_size(definition.bytes);
}

static void fill_context(struct script *script, struct sea_context *context)
{
    *context = (struct sea_context){ .dropped = number(script),
                                     .dropped_before = number(script),
                                     .gap_begin = number(script) };
    uint32_t *fields[] = { &context->serial, &context->clock, &context->flags,
                           &context->name,   &context->kept,  &context->depth };
    for (size_t i = 0; i < SEA_COUNT(fields); i++)
        *fields[i] = (uint32_t)number(script);
    for (uint32_t i = 0; i < SEA_MIN(context->depth, 4); i++)
        context->stack[i] = sea_label(byte(script), byte(script));
}

static uint64_t *put_long_record(struct script *script, uint64_t *out, bool is_sync)
{
    struct sea_context data = { 0 };
    struct sea_record record = { SEA_RECORD_SYNC, .fields = SEA_FIELD_VALUE | SEA_FIELD_DATA, .data = &data,
                                 .data_bytes = sizeof(data) };
    if (is_sync) {
        fill_context(script, &data);
    } else {
        record.kind = byte(script) % (SEA_RECORD_KIND_COUNT + 2);
        record.variant = byte(script);
        record.fields = byte(script) % (2 * SEA_FIELD_NAME);
        record.name = "spelled";
        record.name_bytes = record.fields & SEA_FIELD_NAME ? sizeof("spelled") : 0;
        record.label = sea_label((uint32_t)number(script), (uint32_t)number(script));
        record.data_bytes = record.fields & SEA_FIELD_DATA ? byte(script) : 0;
    }
    uint64_t *numbers[] = { &record.value, &record.at, &record.id.d1, &record.id.d2, &record.other.d1 };
    for (size_t i = 0; i < SEA_COUNT(numbers); i++)
        *numbers[i] = number(script);
    record.track = byte(script);
    record.stack = byte(script);
    return sea_record_encode(out, &record, byte(script));
}

static void step(struct script *script)
{
    uint8_t order = byte(script), slot = order % THREADS, action = order / THREADS % 8;
    struct sea_slot *shared = sea_region_slot(&script->region, slot);
    uint64_t *block = sea_region_block(&script->region, slot), *out = block + script->heads[slot];
    if (action == 0) {
        define(script);
    } else if (action == 1) {
        fill_context(script, &shared->context);
    } else if (action == 2) {
        uint64_t offset = number(script) % script->region.layout.size;
        ((uint8_t *)script->region.control)[offset] = byte(script);
    } else if (script->heads[slot] < SEA_BLOCK_WORDS - sizeof(struct sea_context) / 8 - 32) {
        if (action <= 5)
            out = put_long_record(script, out, action == 3);
        else
            *out++ =
                sea_short_record(action - 5, sea_label(byte(script), byte(script)), number(script) & SEA_MAX_DELTA);
        shared->first_block = slot;
        shared->head = script->heads[slot] = (uint32_t)(out - block);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    keep_recording();
    int fd = make_region();
    struct script script = { data, data + size, { .layout = sea_layout_for(SEA_MIN_BLOCKS) } };
    script.region.control = mmap(NULL, script.region.layout.size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    script.region.control->slots_used = THREADS;
    while (script.at < script.end)
        step(&script);
    struct sea_hello hello = honest_hello();
    hang_up(send_to_daemon(&hello, sizeof(hello), fd));
    munmap(script.region.control, script.region.layout.size);
    close(fd);
    return 0;
}
