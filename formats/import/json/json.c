/* Chrome's trace event format, as an object or as a bare array, which may lack its closing bracket. */
#include "formats/import/json/json.h"

#include "formats/import/ftrace/ftrace.h"

#include <stdio.h>
#include <yajl/yajl_parse.h>

enum { BLOCK_BYTES = 256 << 10, MAX_DEPTH = 256, MAX_TOKEN_BYTES = 256 << 20, MAX_KEY_BYTES = 1024 };

/* What an open object or array is. */
enum role { OUTSIDE, TOP, METADATA, EVENTS, EVENT, ID2, ARGS_OBJECT, ARGS_ARRAY, SKIPPED };
enum scalar { NUMBER, TEXT, NOTHING };

struct parser {
    struct sea_json_import json;
    struct level {
        enum role role;
        uint32_t path_bytes, elements;
    } levels[MAX_DEPTH + 1];
    unsigned depth;
    enum sea_json_member member;
    char path[MAX_KEY_BYTES + 1]; /* of an argument, or the key of a fact */
    size_t path_bytes;
    bool has_events, has_token;
    const char *refusal;
    struct sea_error failure;
    const char *input_path;
};

/* Not inlined: knowing a bound on the size, GCC copies with `rep movs`, which is slow to start for a few bytes. */
__attribute__((noinline)) static uint32_t keep(struct sea_json_event *event, const void *text, size_t bytes)
{
    size_t offset = arrlenu(event->text);
    char *copy = arraddnptr(event->text, bytes + 1);
    memcpy(copy, text, bytes);
    copy[bytes] = '\0';
    return (uint32_t)offset;
}

static void start_event(struct sea_json_event *event)
{
    memset(event->members, 0, sizeof(event->members));
    sea_array_clear(event->args);
    arrsetlen(event->text, 1);
    *event->text = '\0';
}

static void extend_path(struct parser *parser, size_t from, const void *text, size_t bytes)
{
    size_t taken = SEA_MIN(bytes, MAX_KEY_BYTES - from);
    parser->json.buffer->stats[SEA_STAT_CUT_VALUE] += taken < bytes && taken;
    memcpy(parser->path + from, text, taken);
    parser->path[parser->path_bytes = from + taken] = '\0';
}

static bool is_key(const struct parser *parser, const char *key)
{
    return strcmp(parser->path, key) == 0;
}

static enum sea_json_member member_named(const unsigned char *key, size_t bytes)
{
#define AS_TEST(name) \
    if (bytes == sizeof(#name) - 1 && memcmp(key, #name, sizeof(#name) - 1) == 0) \
        return SEA_MEMBER_##name;
    SEA_JSON_MEMBERS(AS_TEST)
    return SEA_MEMBER_COUNT;
}

static int on_key(void *context, const unsigned char *key, size_t bytes)
{
    struct parser *parser = context;
    const struct level *level = &parser->levels[parser->depth];
    parser->has_token = true;
    if (level->role == EVENT || level->role == ID2) {
        parser->member = member_named(key, bytes);
    } else if (level->role != SKIPPED) {
        extend_path(parser, level->path_bytes, ".", level->path_bytes > 0);
        extend_path(parser, parser->path_bytes, key, bytes);
    }
    return true;
}

static void add_arg(struct parser *parser, struct level *level, enum scalar type, const char *text, size_t bytes)
{
    struct sea_json_event *event = &parser->json.event;
    bool is_full = arrlenu(event->text) + arrlenu(event->args) * sizeof(*event->args) > SEA_MAX_ARGS_BYTES;
    parser->json.buffer->stats[SEA_STAT_CUT_VALUE] += is_full || bytes > SEA_MAX_VALUE_BYTES;
    if (is_full)
        return;
    bytes = SEA_MIN(bytes, SEA_MAX_VALUE_BYTES);
    bool is_element = level->role == ARGS_ARRAY;
    struct sea_json_arg arg = { .element = is_element ? ++level->elements : 0 };
    arg.key = keep(event, parser->path, is_element ? level->path_bytes : parser->path_bytes);
    arg.text = keep(event, text, bytes);
    arg.value =
        type == TEXT ? (struct sea_value){ SEA_TEXT, (uint32_t)bytes } : sea_parse_number(event->text + arg.text);
    arrput(event->args, arg);
}

static int on_scalar(struct parser *parser, enum scalar type, const char *text, size_t bytes)
{
    struct level *level = &parser->levels[parser->depth];
    struct sea_json_import *json = &parser->json;
    parser->has_token = true;
    if (level->role == EVENT || level->role == ID2) {
        json->buffer->stats[SEA_STAT_CUT_VALUE] += bytes > SEA_MAX_NAME_BYTES && parser->member < SEA_MEMBER_COUNT;
        if (parser->member < SEA_MEMBER_COUNT && !json->event.members[parser->member])
            json->event.members[parser->member] = keep(&json->event, text, SEA_MIN(bytes, SEA_MAX_NAME_BYTES));
    } else if (level->role == ARGS_OBJECT || level->role == ARGS_ARRAY) {
        add_arg(parser, level, type, text, bytes);
    } else if (level->role == TOP && is_key(parser, "systemTraceEvents")) {
        parser->has_events = true;
        return sea_ftrace_read_text(json->buffer, text, bytes, json->base_ns, json->systems, &parser->failure) == 0;
    } else if (level->role == TOP || level->role == METADATA) {
        start_event(&json->event);
        uint32_t value = keep(&json->event, text, SEA_MIN(bytes, SEA_MAX_NAME_BYTES));
        sea_json_take_fact(json, parser->path, json->event.text + value);
    } else if (level->role == EVENTS) {
        json->buffer->stats[SEA_STAT_UNSUPPORTED]++;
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

static enum role role_within(const struct parser *parser, enum role outer, bool is_array)
{
    switch (outer) {
    case OUTSIDE:
        return is_array ? EVENTS : TOP;
    case TOP:
        if (is_array)
            return is_key(parser, "traceEvents") ? EVENTS : SKIPPED;
        return is_key(parser, "metadata") ? METADATA : SKIPPED;
    case EVENTS:
        return is_array ? SKIPPED : EVENT;
    case EVENT:
        if (is_array)
            return SKIPPED;
        return parser->member == SEA_MEMBER_args ? ARGS_OBJECT : parser->member == SEA_MEMBER_id2 ? ID2 : SKIPPED;
    case ARGS_OBJECT:
    case ARGS_ARRAY:
        return is_array ? ARGS_ARRAY : ARGS_OBJECT;
    default:
        return SKIPPED;
    }
}

static int open_level(struct parser *parser, bool is_array)
{
    if (parser->depth == MAX_DEPTH) {
        parser->refusal = "values are nested more than 256 deep";
        return false;
    }
    struct level *outer = &parser->levels[parser->depth];
    enum role role = role_within(parser, outer->role, is_array);
    if (outer->role == ARGS_ARRAY) {
        char index[16];
        extend_path(parser, outer->path_bytes, index,
                    (size_t)snprintf(index, sizeof(index), "[%u]", outer->elements++));
    }
    bool is_in_args = outer->role == ARGS_OBJECT || outer->role == ARGS_ARRAY;
    parser->levels[++parser->depth] = (struct level){ role, is_in_args ? (uint32_t)parser->path_bytes : 0 };
    parser->has_token = true;
    parser->has_events |= role == EVENTS;
    parser->json.buffer->stats[SEA_STAT_UNSUPPORTED] += outer->role == EVENTS && is_array;
    if (role == EVENT)
        start_event(&parser->json.event);
    return true;
}

static int on_object(void *context)
{
    return open_level(context, false);
}

static int on_array(void *context)
{
    return open_level(context, true);
}

static int on_close(void *context)
{
    struct parser *parser = context;
    if (parser->levels[parser->depth--].role == EVENT)
        sea_json_take_event(&parser->json);
    return true;
}

static void explain(struct parser *parser, yajl_handle handle, const char *block, uint64_t block_offset)
{
    size_t consumed = yajl_get_bytes_consumed(handle);
    /* A writer that ends each event with a comma leaves one before the bracket. */
    if (parser->levels[parser->depth].role == EVENTS && consumed && block[consumed - 1] == ']' && !parser->refusal)
        return;
    unsigned char *message = yajl_get_error(handle, false, NULL, 0);
    message[strcspn((char *)message, "\n")] = '\0';
    sea_buffer_damage(parser->json.buffer, parser->input_path, block_offset + consumed - (consumed > 0),
                      parser->refusal ? parser->refusal : (char *)message);
    yajl_free_error(handle, message);
}

static int parse(struct parser *parser, yajl_handle handle, struct sea_input *input, char **block)
{
    struct sea_import_buffer *buffer = parser->json.buffer;
    /* The library scans an unfinished token again for each block, so blocks grow with it. */
    for (size_t token_bytes = 0;;) {
        *block = sea_realloc(*block, SEA_MAX(token_bytes, BLOCK_BYTES));
        size_t got = sea_input_read(input, *block, SEA_MAX(token_bytes, BLOCK_BYTES));
        if (!got)
            break;
        parser->has_token = false;
        if (yajl_parse(handle, (unsigned char *)*block, got) != yajl_status_ok) {
            if (*parser->failure.text)
                return -1;
            explain(parser, handle, *block, input->offset - got);
            return 0;
        }
        token_bytes = parser->has_token ? 0 : token_bytes + got;
        if (token_bytes >= MAX_TOKEN_BYTES) {
            sea_buffer_damage(buffer, input->path, input->offset - token_bytes, "a value is longer than 256 MiB");
            return 0;
        }
        if (sea_buffer_step(buffer, sea_input_share_read(input), &parser->failure) < 0)
            return -1;
    }
    bool is_open_array = parser->depth == 1 && parser->levels[1].role == EVENTS;
    if (input->damage || (parser->depth && !is_open_array))
        sea_buffer_damage(buffer, input->path, input->offset, input->damage ? input->damage : "the file is cut short");
    return 0;
}

static int read_json(struct sea_import_buffer *buffer, struct sea_input *input, struct sea_error *error)
{
    static const yajl_callbacks callbacks = { on_null,   on_boolean, NULL,     NULL,     on_number, on_string,
                                              on_object, on_key,     on_close, on_array, on_close };
    struct parser parser = { { buffer }, .input_path = input->path };
    yajl_handle handle = yajl_alloc(&callbacks, NULL, &parser);
    yajl_config(handle, yajl_dont_validate_strings, true);
    yajl_config(handle, yajl_allow_multiple_values, true); /* files that were joined with cat */
    char *block = NULL;
    int rc = parse(&parser, handle, input, &block);
    if (rc < 0)
        *error = parser.failure;
    else if (!buffer->is_damaged && !buffer->items && (!parser.has_events || buffer->stats[SEA_STAT_UNSUPPORTED]))
        rc = sea_fail(error, "%s: at byte 0: this is JSON, but it has no trace events; give a Chrome trace",
                      input->path);
    yajl_free(handle);
    free(block);
    arrfree(parser.json.event.args);
    arrfree(parser.json.event.text);
    sea_map_clear(&parser.json.numbers);
    sea_map_clear(&parser.json.systems);
    return rc;
}

static bool is_json(const struct sea_input *input)
{
    const char *first = input->head + strspn(input->head, " \t\r\n");
    return *first == '[' || *first == '{';
}

const struct sea_importer sea_json_importer = {
    .name = "Chrome JSON",
    .help = "the Trace Event Format",
    .recognises = is_json,
    .buffer = read_json,
};
