/* What perf.data says of its events and its machine, in its header or, from a pipe, in records. */
#include "formats/import/perf/linux/data.h"

#include <time.h>

enum { BUILD_IDS = 2, HOST, RELEASE, ARCHITECTURE = 6, EVENT_NAMES = 12, FOLDER = 24, WALL_CLOCK = 29 };

void sea_perf_add_event(struct sea_perf_data *data, struct sea_bytes attributes, struct sea_bytes ids)
{
    struct perf_event_attr attr = { 0 };
    memcpy(&attr, attributes.at, SEA_MIN(attributes.size, sizeof(attr)));
    bool is_software = attr.type == PERF_TYPE_SOFTWARE;
    struct sea_perf_event event = {
        { attr.sample_type, attr.sample_regs_user, .read_format = attr.read_format,
          .has_branch_index = attr.branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX,
          .lacks_trailer = !attr.sample_id_all },
        attr.freq ? 0 : attr.sample_period,
        is_software && attr.config <= PERF_COUNT_SW_TASK_CLOCK ? sea_strdup("cpu-clock")
        : attr.type == PERF_TYPE_HARDWARE && !attr.config      ? sea_strdup("cycles")
                                                               : sea_asprintf("event %u:%llu", attr.type, attr.config),
        attr.type == PERF_TYPE_TRACEPOINT,
        is_software && attr.config == PERF_COUNT_SW_CONTEXT_SWITCHES,
    };
    data->has_switches |= attr.context_switch;
    if (attr.use_clockid && (attr.clockid == CLOCK_MONOTONIC || attr.clockid == CLOCK_MONOTONIC_RAW))
        sea_clock_set_name(&data->buffer->clock,
                           attr.clockid == CLOCK_MONOTONIC ? SEA_MONOTONIC_CLOCK_NAME : SEA_SEAPI_CLOCK_NAME);
    for (size_t at = 0; at + 8 <= ids.size; at += 8)
        *(size_t *)sea_map_find_or_add(&data->event_of_id, ids.at + at, 8, sizeof(size_t)) = arrlenu(data->events);
    arrput(data->events, event);
}

struct sea_perf_event *sea_perf_event_of(const struct sea_perf_data *data, uint64_t id)
{
    const size_t *index = arrlen(data->events) > 1 ? sea_map_find(&data->event_of_id, &id, sizeof(id)) : NULL;
    return data->events + (index ? *index : 0);
}

static struct sea_bytes get_text(struct sea_cursor *in)
{
    struct sea_bytes text = sea_get_bytes(in, sea_get_u32(in));
    return (struct sea_bytes){ text.at, strnlen((const char *)text.at, SEA_MIN(text.size, SEA_MAX_NAME_BYTES)) };
}

static void copy_text(char *to, size_t room, struct sea_bytes text)
{
    snprintf(to, room, "%.*s", (int)text.size, text.at);
}

static void name_events(struct sea_perf_data *data, struct sea_cursor *in)
{
    uint32_t count = sea_get_u32(in), attribute_bytes = sea_get_u32(in);
    for (uint32_t i = 0; i < count && i < arrlenu(data->events) && !in->is_broken; i++) {
        sea_get_bytes(in, attribute_bytes);
        uint64_t ids = sea_get_u32(in);
        struct sea_bytes name = get_text(in);
        sea_get_bytes(in, 8 * ids);
        struct sea_perf_event *event = &data->events[i];
        if (strcmp(event->name, "cpu-clock") != 0) { /* the user may have given it any name */
            free(event->name);
            event->name = sea_asprintf("%.*s", (int)name.size, name.at);
        }
        event->is_switch |= strcmp(event->name, "sched:sched_switch") == 0;
    }
}

/* NULL at the end. */
static const char *get_word(struct sea_cursor *in)
{
    size_t length = sea_cursor_left(in) ? strnlen((const char *)in->at, sea_cursor_left(in)) : 0;
    const char *word = (const char *)sea_get_bytes(in, length + 1).at;
    return in->is_broken ? NULL : word;
}

static void take_layouts(struct sea_perf_data *data, struct sea_cursor *in, const char *system)
{
    for (uint32_t count = sea_get_u32(in); system && count && !in->is_broken; count--) {
        struct sea_bytes text = sea_get_bytes(in, sea_get_u64(in));
        /* How the kernel would print it is of no use here, and is often more than libtraceevent can parse. */
        const uint8_t *print = memmem(text.at, text.size, "\nprint fmt:", strlen("\nprint fmt:"));
        char *layout = sea_asprintf("%.*s\nprint fmt: \"\"\n", print ? (int)(print - text.at) : 0, text.at);
        tep_parse_event(data->layouts, layout, strlen(layout), system);
        free(layout);
    }
}

/* The head of a trace.dat, of version 6. */
static void take_tracing_data(struct sea_perf_data *data, struct sea_cursor *in)
{
    get_word(in);
    sea_get_bytes(in, 1); /* the byte order, which is the file's */
    tep_set_long_size(data->layouts, sea_get_u8(in) == 4 ? 4 : 8);
    sea_get_bytes(in, 4); /* the size of a page */
    for (int header = 0; header < 2; header++) {
        get_word(in);
        sea_get_bytes(in, sea_get_u64(in));
    }
    take_layouts(data, in, "ftrace");
    for (uint32_t systems = sea_get_u32(in); systems && !in->is_broken; systems--)
        take_layouts(data, in, get_word(in));
}

void sea_perf_take_build_id(struct sea_perf_data *data, struct sea_bytes record)
{
    enum { ID_AT = 12, PATH_AT = 36 };
    if (record.size <= PATH_AT)
        return;
    const char *path = (const char *)record.at + PATH_AT;
    memcpy(sea_map_find_or_add(&data->names.build_ids, path, strnlen(path, record.size - PATH_AT), SEA_BUILD_ID_BYTES),
           record.at + ID_AT, SEA_BUILD_ID_BYTES);
}

void sea_perf_take_feature(struct sea_perf_data *data, uint64_t feature, struct sea_bytes bytes)
{
    struct sea_cursor in = sea_cursor_of(bytes);
    struct sea_input_clock *clock = &data->buffer->clock;
    char architecture[16];
    switch (feature) {
    case SEA_FEATURE_TRACING_DATA:
        take_tracing_data(data, &in);
        break;
    case BUILD_IDS:
        for (size_t size; sea_cursor_left(&in) >= 8 && (size = sea_number_at(in.at + 6, 2));)
            sea_perf_take_build_id(data, sea_get_bytes(&in, size));
        break;
    case HOST:
        copy_text(clock->host, sizeof(clock->host), get_text(&in));
        break;
    case RELEASE:
        copy_text(data->release, sizeof(data->release), get_text(&in));
        break;
    case ARCHITECTURE:
        copy_text(architecture, sizeof(architecture), get_text(&in));
        data->machine = strcmp(architecture, "x86_64") == 0    ? EM_X86_64
                        : strcmp(architecture, "aarch64") == 0 ? EM_AARCH64
                                                               : EM_NONE;
        break;
    case EVENT_NAMES:
        name_events(data, &in);
        break;
    case FOLDER:
        data->is_in_folder = true;
        break;
    case WALL_CLOCK:
        if (bytes.size >= 24 && (int64_t)sea_number_at(bytes.at + 16, 8) < SEA_MAX_TIME)
            sea_clock_relate(clock, SEA_WALL, (int64_t)sea_number_at(bytes.at + 8, 8),
                             (int64_t)sea_number_at(bytes.at + 16, 8));
        break;
    default:
        break;
    }
}
