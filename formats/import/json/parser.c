/* Chrome's trace event format, as an object or as a bare array, which may lack its closing bracket. */
#include "formats/import/json/parser.h"

#include <ctype.h>
#include <stdio.h>

enum scalar { NUMBER, TEXT, NOTHING };

/* Not inlined: knowing a bound on the size, GCC copies with `rep movs`, which is slow to start for a few bytes. */
__attribute__((noinline)) uint32_t sea_json_keep(struct sea_json_event *event, const void *text, size_t bytes)
{
    size_t offset = arrlenu(event->text);
    char *copy = arraddnptr(event->text, bytes + 1);
    memcpy(copy, text, bytes);
    copy[bytes] = '\0';
    return (uint32_t)offset;
}

void sea_json_start_event(struct sea_json_event *event)
{
    memset(event->members, 0, sizeof(event->members));
    sea_array_clear(event->args);
    sea_array_clear(event->stack);
    arrsetlen(event->text, 1);
    *event->text = '\0';
}

static void extend_path(struct sea_json_parser *parser, size_t from, const void *text, size_t bytes)
{
    size_t taken = SEA_MIN(bytes, SEA_JSON_MAX_KEY_BYTES - from);
    parser->json.buffer->stats[SEA_STAT_CUT_VALUE] += taken < bytes && taken;
    memcpy(parser->path + from, text, taken);
    parser->path[parser->path_bytes = from + taken] = '\0';
}

static bool is_key(const struct sea_json_parser *parser, const char *key)
{
    return strcmp(parser->path, key) == 0;
}

enum sea_json_member sea_json_member_named(const unsigned char *key, size_t bytes)
{
#define AS_TEST(name) \
    if (bytes == sizeof(#name) - 1 && memcmp(key, #name, sizeof(#name) - 1) == 0) \
        return SEA_MEMBER_##name;
    SEA_JSON_MEMBERS(AS_TEST)
    return SEA_MEMBER_COUNT;
}

static void note_token(struct sea_json_parser *parser, bool is_key)
{
    parser->token_end = parser->block_offset + yajl_get_bytes_consumed(parser->handle);
    parser->awaits_value = is_key;
}

static int on_key(void *context, const unsigned char *key, size_t bytes)
{
    struct sea_json_parser *parser = context;
    const struct sea_json_level *level = &parser->levels[parser->depth];
    note_token(parser, true);
    if (level->role == SEA_ROLE_EVENT || level->role == SEA_ROLE_ID2) {
        parser->member = sea_json_member_named(key, bytes);
    } else if (level->role != SEA_ROLE_SKIPPED) {
        extend_path(parser, level->path_bytes, ".", level->path_bytes > 0);
        extend_path(parser, parser->path_bytes, key, bytes);
    }
    return true;
}

static void add_arg(struct sea_json_parser *parser, struct sea_json_level *level, enum scalar type, const char *text,
                    size_t bytes)
{
    struct sea_json_event *event = &parser->json.event;
    bool is_full = arrlenu(event->text) + arrlenu(event->args) * sizeof(*event->args) > SEA_MAX_ARGS_BYTES;
    parser->json.buffer->stats[SEA_STAT_CUT_VALUE] += is_full || bytes > SEA_MAX_VALUE_BYTES;
    if (is_full)
        return;
    bytes = SEA_MIN(bytes, SEA_MAX_VALUE_BYTES);
    bool is_element = level->is_array;
    struct sea_json_arg arg = { .element = is_element ? ++level->elements : 0 };
    arg.key = sea_json_keep(event, parser->path, is_element ? level->path_bytes : parser->path_bytes);
    arg.text = sea_json_keep(event, text, bytes);
    arg.value =
        type == TEXT ? (struct sea_value){ SEA_TEXT, (uint32_t)bytes } : sea_parse_number(event->text + arg.text);
    arrput(event->args, arg);
}

/* For a value outside the events. */
static void take_named(struct sea_json_parser *parser, const struct sea_json_level *level, const char *text,
                       size_t bytes)
{
    struct sea_json_import *json = &parser->json;
    sea_json_start_event(&json->event);
    uint32_t offset = sea_json_keep(&json->event, text, SEA_MIN(bytes, SEA_MAX_NAME_BYTES));
    text = json->event.text + offset;
    if (level->is_array)
        parser->path[level->path_bytes] = '\0';
    if (level->role == SEA_ROLE_FRAMES)
        sea_json_take_frame(json, parser->path, text);
    else if (level->is_array || level->role == SEA_ROLE_PROFILE || is_key(parser, "startTime"))
        sea_json_take_profile_value(json, level->role == SEA_ROLE_SAMPLES ? "samples" : parser->path, text);
    else
        sea_json_take_fact(json, parser->path, text);
}

static int on_scalar(struct sea_json_parser *parser, enum scalar type, const char *text, size_t bytes)
{
    struct sea_json_level *level = &parser->levels[parser->depth];
    struct sea_json_import *json = &parser->json;
    note_token(parser, false);
    if (level->role == SEA_ROLE_EVENT || level->role == SEA_ROLE_ID2) {
        json->buffer->stats[SEA_STAT_CUT_VALUE] += bytes > SEA_MAX_NAME_BYTES && parser->member < SEA_MEMBER_COUNT;
        if (parser->member < SEA_MEMBER_COUNT && !json->event.members[parser->member])
            json->event.members[parser->member] = sea_json_keep(&json->event, text, SEA_MIN(bytes, SEA_MAX_NAME_BYTES));
    } else if (level->role == SEA_ROLE_ARGS) {
        add_arg(parser, level, type, text, bytes);
    } else if (level->role == SEA_ROLE_STACK) {
        if (arrlenu(json->event.stack) <= SEA_MAX_IMPORTED_FRAMES)
            arrput(json->event.stack, sea_json_keep(&json->event, text, SEA_MIN(bytes, SEA_MAX_NAME_BYTES)));
    } else if (level->role == SEA_ROLE_TOP && is_key(parser, "systemTraceEvents")) {
        parser->has_events = true;
        return sea_ftrace_read_text(json->buffer, text, bytes, json->is_own ? &json->systems : NULL,
                                    &parser->failure) == 0;
    } else if (level->role == SEA_ROLE_EVENTS) {
        json->buffer->stats[SEA_STAT_UNSUPPORTED]++;
    } else if (level->role != SEA_ROLE_SKIPPED) {
        take_named(parser, level, text, bytes);
    }
    return true;
}

static int on_null(void *context)
{
    return on_scalar(context, NOTHING, "", 0);
}

static int on_boolean(void *context, int value)
{
    return on_scalar(context, NUMBER, value ? "1" : "0", 1);
}

static int on_number(void *context, const char *text, size_t bytes)
{
    return on_scalar(context, NUMBER, text, bytes);
}

static int on_string(void *context, const unsigned char *text, size_t bytes)
{
    return on_scalar(context, TEXT, (const char *)text, bytes);
}

static enum sea_json_role role_within(const struct sea_json_parser *parser, enum sea_json_role outer, bool is_array)
{
    switch (outer) {
    case SEA_ROLE_OUTSIDE:
        return is_array ? SEA_ROLE_EVENTS : SEA_ROLE_TOP;
    case SEA_ROLE_TOP:
        if (is_key(parser, "nodes") || is_key(parser, "timeDeltas"))
            return SEA_ROLE_PROFILE;
        if (is_key(parser, is_array ? "traceEvents" : "metadata"))
            return is_array ? SEA_ROLE_EVENTS : SEA_ROLE_METADATA;
        if (is_key(parser, is_array ? "samples" : "stackFrames"))
            return is_array ? SEA_ROLE_SAMPLES : SEA_ROLE_FRAMES;
        return SEA_ROLE_SKIPPED;
    case SEA_ROLE_EVENTS:
    case SEA_ROLE_SAMPLES:
        return is_array ? SEA_ROLE_SKIPPED : SEA_ROLE_EVENT;
    case SEA_ROLE_EVENT:
        if (parser->member == (is_array ? SEA_MEMBER_stack : SEA_MEMBER_args))
            return is_array ? SEA_ROLE_STACK : SEA_ROLE_ARGS;
        return !is_array && parser->member == SEA_MEMBER_id2 ? SEA_ROLE_ID2 : SEA_ROLE_SKIPPED;
    default:
        return outer >= SEA_ROLE_ARGS ? outer : SEA_ROLE_SKIPPED;
    }
}

static int open_level(struct sea_json_parser *parser, bool is_array)
{
    if (parser->depth == SEA_JSON_MAX_DEPTH) {
        parser->refusal = "values are nested more than 256 deep";
        return false;
    }
    struct sea_json_level *outer = &parser->levels[parser->depth];
    enum sea_json_role role = role_within(parser, outer->role, is_array);
    if (outer->role >= SEA_ROLE_ARGS && outer->is_array) {
        char index[16];
        extend_path(parser, outer->path_bytes, index,
                    (size_t)snprintf(index, sizeof(index), "[%u]", outer->elements++));
    }
    bool extends_path = outer->role >= SEA_ROLE_ARGS || role == SEA_ROLE_PROFILE;
    parser->levels[++parser->depth] =
        (struct sea_json_level){ role, extends_path ? (uint32_t)parser->path_bytes : 0, .is_array = is_array };
    if (role == SEA_ROLE_EVENTS)
        parser->events_depth = parser->depth;
    note_token(parser, false);
    parser->has_events |= role == SEA_ROLE_EVENTS;
    parser->json.buffer->stats[SEA_STAT_UNSUPPORTED] += outer->role == SEA_ROLE_EVENTS && is_array;
    if (role == SEA_ROLE_EVENT)
        sea_json_start_event(&parser->json.event);
    if (role == SEA_ROLE_EVENT && outer->role == SEA_ROLE_SAMPLES)
        parser->json.event.members[SEA_MEMBER_ph] = sea_json_keep(&parser->json.event, "P", 1);
    return true;
}

/* In a file with an event on each line, the lines after one that is torn would be read as a part of it. */
static bool begins_line_within_event(const struct sea_json_parser *parser)
{
    if (!parser->events_depth || parser->depth <= parser->events_depth + 1)
        return false;
    size_t after = yajl_get_bytes_consumed(parser->handle);
    return after >= 2 && parser->block.size >= after + 4 && memcmp(parser->block.at + after - 2, "\n{\"ph\"", 6) == 0;
}

static int on_object(void *context)
{
    struct sea_json_parser *parser = context;
    if (begins_line_within_event(parser)) {
        parser->refusal = "an event has no end";
        return false;
    }
    return open_level(context, false);
}

static int on_array(void *context)
{
    return open_level(context, true);
}

static int on_close(void *context)
{
    struct sea_json_parser *parser = context;
    note_token(parser, false);
    if (parser->levels[parser->depth--].role == SEA_ROLE_EVENT)
        sea_json_take_event(&parser->json);
    return true;
}

const yajl_callbacks sea_json_callbacks = { on_null,   on_boolean, NULL,     NULL,     on_number, on_string,
                                            on_object, on_key,     on_close, on_array, on_close };

static int read_json(struct sea_import_buffer *buffer, struct sea_input *input, struct sea_error *error)
{
    struct sea_json_parser parser = { { buffer } };
    int rc = sea_json_parse(&parser, input);
    if (sea_json_finish_samples(&parser.json, error) < 0)
        rc = -1;
    else if (rc < 0)
        *error = parser.failure;
    else if (!buffer->is_damaged && !buffer->items && (!parser.has_events || buffer->stats[SEA_STAT_UNSUPPORTED]))
        rc = sea_fail(error, "%s: at byte 0: this is JSON, but it has no trace events; give a Chrome trace",
                      input->path);
    yajl_free(parser.handle);
    arrfree(parser.json.event.stack);
    arrfree(parser.json.event.args);
    arrfree(parser.json.event.text);
    sea_map_clear(&parser.json.numbers);
    sea_map_clear(&parser.json.systems);
    return rc;
}

static bool is_json(const struct sea_input *input)
{
    const char *first = input->head + strspn(input->head, " \t\r\n");
    const char *second = *first ? first + 1 + strspn(first + 1, " \t\r\n") : first;
    if (strlen(input->head) == 1 && input->head_bytes > 1) /* UTF-16 */
        return false;
    /* A folded stack may begin with "[unknown]". */
    return *first == '{' || (*first == '[' && (!isalpha((unsigned char)*second)));
}

const struct sea_importer sea_json_importer = {
    .name = "Chrome JSON",
    .help = "the Trace Event Format, or V8's .cpuprofile",
    .recognises = is_json,
    .buffer = read_json,
};
