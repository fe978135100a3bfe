/* pprof's profile.proto. Its samples may come before the tables that they refer to, and so wait in a sorter. */
#include "formats/import/profile/profile.h"

#include "formats/import/protobuf.h"

enum { SAMPLE_TYPE = 1, SAMPLE, MAPPING, LOCATION, FUNCTION, STRING, TIME = 9, PERIOD_TYPE = 11, PERIOD, COMMENT };
enum { DEFAULT_TYPE = 14, LAST_FIELD = 15 };
enum { TYPE_NAME = 1, TYPE_UNIT, SAMPLE_LOCATIONS = 1, SAMPLE_VALUES };

struct entry {
    uint32_t *symbols; /* of a location, once it has been used */
    size_t size;
    uint8_t bytes[];
};

struct waiting_sample {
    struct sea_sort_key at;
    size_t size;
    uint8_t bytes[];
};

struct profile {
    struct sea_import_buffer *buffer;
    struct sea_map entries; /* by the field's number, and an id or a place */
    uint64_t counts[LAST_FIELD + 1], numbers[LAST_FIELD + 1];
    /* The value that has the samples' time. */
    size_t index;
    int64_t unit_ns;
    bool is_blocked;
};

static struct entry *entry_of(const struct profile *profile, uint64_t table, uint64_t id)
{
    const uint64_t key[] = { table, id };
    return sea_map_find(&profile->entries, key, sizeof(key));
}

static struct sea_bytes bytes_of(const struct profile *profile, uint64_t table, uint64_t id)
{
    const struct entry *entry = entry_of(profile, table, id);
    return entry ? (struct sea_bytes){ entry->bytes, entry->size } : (struct sea_bytes){ 0 };
}

static char *text_of(const struct profile *profile, struct sea_bytes message, unsigned number, sea_name_room room)
{
    return sea_field_text(bytes_of(profile, STRING, sea_field_value(message, number)), room);
}

static void keep(struct profile *profile, const struct sea_field *field)
{
    bool has_id = field->number >= MAPPING && field->number <= FUNCTION;
    const uint64_t key[] = { field->number,
                             has_id ? sea_field_value(field->bytes, 1) : profile->counts[field->number]++ };
    if (entry_of(profile, key[0], key[1]))
        return;
    struct entry *entry = sea_map_add(&profile->entries, key, sizeof(key), sizeof(*entry) + field->bytes.size);
    memcpy(entry->bytes, field->bytes.at, entry->size = field->bytes.size);
}

static int64_t unit_of(const struct profile *profile, struct sea_bytes type)
{
    static const char *const units[] = { "nanoseconds", "microseconds", "milliseconds", "seconds" };
    sea_name_room unit;
    int64_t ns = 1;
    for (size_t i = 0; i < SEA_COUNT(units); i++, ns *= 1000)
        if (strcmp(text_of(profile, type, TYPE_UNIT, unit), units[i]) == 0)
            return ns;
    return 0;
}

/* The default if it is a time, or else the last time, or else a count of periods. */
static int choose_value(struct profile *profile, const char *path, struct sea_error *error)
{
    sea_name_room name = "nothing";
    for (size_t i = 0; i < profile->counts[SAMPLE_TYPE]; i++) {
        struct sea_bytes type = bytes_of(profile, SAMPLE_TYPE, i);
        text_of(profile, type, TYPE_NAME, name);
        if (!unit_of(profile, type))
            continue;
        profile->index = i;
        profile->unit_ns = unit_of(profile, type);
        profile->is_blocked = strcmp(name, "delay") == 0; /* Go's profiles of blocking and of mutexes */
        if (sea_field_value(type, TYPE_NAME) == profile->numbers[DEFAULT_TYPE])
            break;
    }
    if (!profile->unit_ns && __builtin_mul_overflow(unit_of(profile, bytes_of(profile, PERIOD_TYPE, 0)),
                                                    profile->numbers[PERIOD], &profile->unit_ns))
        profile->unit_ns = 0;
    if (profile->unit_ns || profile->buffer->is_damaged)
        return 0;
    return sea_fail(error, "%s is a profile of %.100s, and only one of time can be imported; read it with pprof", path,
                    name);
}

static void push_location(struct profile *profile, uint64_t id)
{
    enum { IN_MAPPING = 2, ADDRESS, LINE, LINE_FUNCTION = 1, LINE_NUMBER, NAME = 2, FILE_NAME = 4 };
    enum { START = 2, FILE_OFFSET = 4, MODULE };
    struct entry *entry = entry_of(profile, LOCATION, id);
    profile->buffer->stats[SEA_STAT_UNKNOWN_ID] += !entry;
    if (!entry)
        return;
    if (!entry->symbols) {
        struct sea_bytes location = { entry->bytes, entry->size };
        struct sea_bytes mapping = bytes_of(profile, MAPPING, sea_field_value(location, IN_MAPPING));
        sea_name_room name, file, module;
        uint64_t address = sea_field_value(location, ADDRESS);
        struct sea_symbol symbol = {
            .module = text_of(profile, mapping, MODULE, module),
            .offset = address ? address - sea_field_value(mapping, START) + sea_field_value(mapping, FILE_OFFSET) : 0
        };
        SEA_EACH_FIELD(line, location)
        {
            if (line.number != LINE)
                continue;
            struct sea_bytes function = bytes_of(profile, FUNCTION, sea_field_value(line.bytes, LINE_FUNCTION));
            symbol.name = text_of(profile, function, NAME, name);
            symbol.file = text_of(profile, function, FILE_NAME, file);
            symbol.line = (uint32_t)sea_field_value(line.bytes, LINE_NUMBER);
            arrput(entry->symbols, sea_buffer_code(profile->buffer, symbol));
        }
        if (!entry->symbols)
            arrput(entry->symbols, sea_buffer_code(profile->buffer, symbol));
    }
    for (size_t i = 0; i < SEA_MIN(arrlenu(entry->symbols), SEA_MAX_IMPORTED_FRAMES + 1); i++)
        sea_buffer_push_frame(profile->buffer, entry->symbols[i]);
}

static int put_samples(struct profile *profile, struct sea_sorter *waiting, struct sea_input *input,
                       struct sea_error *error)
{
    struct sea_import_buffer *buffer = profile->buffer;
    uint64_t *numbers = NULL, count = 0;
    int64_t ts = 0, weight;
    int rc = 0;
    for (const struct waiting_sample *each; rc == 0 && profile->unit_ns && (each = sea_sorter_next(waiting));) {
        struct sea_bytes sample = { each->bytes, each->size };
        sea_read_numbers(&numbers, sample, SAMPLE_VALUES);
        if (profile->index >= arrlenu(numbers) ||
            __builtin_mul_overflow(numbers[profile->index], profile->unit_ns, &weight)) {
            buffer->stats[SEA_STAT_MALFORMED]++; /* also one that is negative, as in a difference of two profiles */
            continue;
        }
        sea_read_numbers(&numbers, sample, SAMPLE_LOCATIONS);
        SEA_EACH(id, numbers)
            push_location(profile, *id);
        sea_profile_add(buffer, input, &ts, weight, false, profile->is_blocked);
        if (++count % 4096 == 0)
            rc = sea_buffer_step(buffer, 1, error);
    }
    arrfree(numbers);
    return rc < 0 ? -1 : sea_sorter_check(waiting, error);
}

static int read_pprof(struct sea_import_buffer *buffer, struct sea_input *input, struct sea_error *error)
{
    struct profile profile = { buffer };
    struct sea_sorter *waiting = sea_sorter_new(buffer->target->job->path, SEA_SORT_BYTES);
    int rc = 0;
    uint64_t count = 0;
    for (struct sea_field field; rc == 0 && sea_read_field(buffer, input, &field);) {
        if (field.number == SAMPLE) {
            struct waiting_sample *sample = sea_sorter_add(waiting, sizeof(*sample) + field.bytes.size);
            *sample = (struct waiting_sample){ { .order = count }, field.bytes.size };
            memcpy(sample->bytes, field.bytes.at, field.bytes.size);
        } else if (field.number <= LAST_FIELD && field.type == SEA_WIRE_BYTES) {
            keep(&profile, &field);
        } else if (field.number <= LAST_FIELD) {
            profile.numbers[field.number] = field.value;
        }
        if (++count % 4096 == 0)
            rc = sea_buffer_step(buffer, sea_input_share_read(input), error);
    }
    if (profile.numbers[TIME])
        sea_clock_relate(&buffer->clock, SEA_WALL, (int64_t)profile.numbers[TIME], 0);
    if (rc == 0 && (rc = choose_value(&profile, input->path, error)) == 0)
        rc = put_samples(&profile, waiting, input, error);
    for (struct entry *entry = sea_map_first(&profile.entries); entry; entry = sea_map_next(entry))
        arrfree(entry->symbols);
    sea_map_clear(&profile.entries);
    sea_sorter_free(waiting);
    return rc;
}

/* It has no magic number, so its first fields must have the right numbers and types. */
static bool is_pprof(const struct sea_input *input)
{
    struct sea_field field = { sea_cursor_of((struct sea_bytes){ (const uint8_t *)input->head, input->head_bytes }) };
    unsigned tables = 0;
    while (sea_next_field(&field)) {
        bool is_message = field.number < STRING || field.number == PERIOD_TYPE;
        if (field.number > LAST_FIELD || (is_message && !sea_is_message(field.bytes)) ||
            (field.number != COMMENT &&
             field.type != (is_message || field.number == STRING ? SEA_WIRE_BYTES : SEA_WIRE_VARINT)))
            return false;
        tables += field.number >= SAMPLE && field.number <= STRING;
    }
    return tables >= 2 && !sea_cursor_left(&field.rest);
}

const struct sea_importer sea_pprof_importer = {
    .name = "a pprof profile",
    .help = "of CPU time, or of time spent blocked",
    .recognises = is_pprof,
    .buffer = read_pprof,
};
