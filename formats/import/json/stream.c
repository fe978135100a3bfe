/* Feeds the input to the JSON library, and starts that again after whatever it refuses. */
#include "formats/import/json/parser.h"

#include "base/buffer.h"
#include "formats/import/json/repair.h"

enum { MAX_TOKEN_BYTES = 256 << 20, MAX_REPAIRED_BYTES = 1 << 20, MAX_EVENT_START_BYTES = 256 };

/* With a new handle, brought to where the old one was before the token that it refused. */
static void restart(struct sea_json_parser *parser)
{
    if (parser->handle)
        yajl_free(parser->handle);
    parser->callbacks = (yajl_callbacks){ 0 };
    parser->handle = yajl_alloc(&parser->callbacks, NULL, parser);
    yajl_config(parser->handle, yajl_dont_validate_strings, true);
    yajl_config(parser->handle, yajl_allow_multiple_values, true); /* files that were joined with cat */
    for (unsigned depth = 1; depth <= parser->depth; depth++) {
        const char *opening = parser->levels[depth].is_array                  ? "["
                              : depth < parser->depth || parser->awaits_value ? "{\"\":"
                                                                              : "{";
        yajl_parse(parser->handle, (const unsigned char *)opening, strlen(opening));
    }
    parser->callbacks = sea_json_callbacks;
}

static bool begins_event(struct sea_bytes text)
{
    size_t key = 1 + sea_json_count_among(text, 1, SEA_JSON_SPACE) + 1;
    size_t length = sea_json_count_among(text, key, "abcdefghijklmnopqrstuvwxyz_2");
    return key + length < text.size && text.at[key - 1] == '"' && text.at[key + length] == '"' &&
           sea_json_member_named(text.at + key, length) != SEA_MEMBER_COUNT;
}

/* The input is just past the last good token. Takes the next, mended, or passes a comma too many or too few. */
static bool repair(struct sea_json_parser *parser, struct sea_input *input)
{
    struct sea_bytes text = sea_input_peek(input, MAX_REPAIRED_BYTES);
    size_t gap = sea_json_count_among(text, 0, parser->awaits_value ? SEA_JSON_SPACE ":" : SEA_JSON_SPACE ",");
    text = (struct sea_bytes){ text.at + gap, SEA_MIN(text.size - gap, MAX_REPAIRED_BYTES) };
    if (!parser->depth || !text.size || input->offset + gap == parser->repaired_at)
        return false;
    if (parser->depth > parser->events_depth && parser->events_depth && *text.at == '{' && begins_event(text))
        return false;
    sea_input_skip(input, gap);
    parser->repaired_at = input->offset;
    restart(parser);
    if (*text.at && strchr("{}[]", *text.at))
        return true;
    char *mended = NULL;
    size_t length = sea_json_repair(text, !parser->levels[parser->depth].is_array && !parser->awaits_value, &mended);
    bool is_taken = length && yajl_parse(parser->handle, (unsigned char *)mended, arrlenu(mended)) == yajl_status_ok;
    arrfree(mended);
    if (is_taken)
        sea_input_skip(input, length);
    parser->json.buffer->stats[SEA_STAT_INVALID_VALUE] += is_taken;
    return is_taken;
}

/* Gives up the event at hand. False if no other follows. */
static bool find_event(struct sea_json_parser *parser, struct sea_input *input)
{
    uint8_t previous = parser->awaits_value ? ':' : ',';
    for (struct sea_bytes text; parser->events_depth && (text = sea_input_peek(input, MAX_EVENT_START_BYTES)).size;
         sea_input_skip(input, 1)) {
        text.size = SEA_MIN(text.size, MAX_EVENT_START_BYTES);
        if (*text.at == '{' && previous != ':' && previous != '[' && input->offset != parser->found_at &&
            begins_event(text)) {
            parser->depth = parser->events_depth;
            parser->levels[1] = (struct sea_json_level){ SEA_ROLE_TOP };
            parser->levels[parser->depth] = (struct sea_json_level){ SEA_ROLE_EVENTS, .is_array = true };
            parser->awaits_value = false;
            parser->found_at = input->offset;
            parser->json.buffer->stats[SEA_STAT_MALFORMED]++;
            restart(parser);
            return true;
        }
        previous = *text.at > ' ' || (*text.at == '\n' && text.size > 1 && text.at[1] == '{') ? *text.at : previous;
    }
    return false;
}

/* False if the rest of the file is lost. */
static bool recover(struct sea_json_parser *parser, struct sea_input *input)
{
    uint64_t offset = parser->block_offset + SEA_MAX(yajl_get_bytes_consumed(parser->handle), 1) - 1;
    unsigned char *message = yajl_get_error(parser->handle, false, NULL, 0);
    message[strcspn((char *)message, "\n")] = '\0';
    const char *cause = parser->refusal ? parser->refusal : (char *)message;
    char *kept = sea_strdup(cause);
    yajl_free_error(parser->handle, message);
    bool has_token = parser->token_end >= input->offset;
    if (has_token)
        sea_input_skip(input, parser->token_end - input->offset);
    bool goes_on = (has_token && !parser->refusal && repair(parser, input)) || find_event(parser, input);
    if (!goes_on)
        sea_buffer_damage(parser->json.buffer, input->path, offset, kept);
    free(kept);
    parser->refusal = NULL;
    parser->token_end = parser->block_offset = input->offset;
    return goes_on;
}

int sea_json_parse(struct sea_json_parser *parser, struct sea_input *input)
{
    struct sea_import_buffer *buffer = parser->json.buffer;
    parser->token_end = parser->block_offset = input->offset;
    restart(parser);
    for (uint64_t stepped_at = 0;;) {
        /* The library scans an unfinished token again for each block, so blocks grow with it. */
        size_t fed = parser->block_offset - input->offset, token_bytes = parser->block_offset - parser->token_end;
        struct sea_bytes held = sea_input_peek(input, fed + token_bytes + 1);
        if (held.size == fed)
            break;
        if (token_bytes >= MAX_TOKEN_BYTES) {
            sea_buffer_damage(buffer, input->path, parser->token_end, "a value is longer than 256 MiB");
            return 0;
        }
        parser->block = (struct sea_bytes){ held.at + fed, held.size - fed };
        if (yajl_parse(parser->handle, parser->block.at, parser->block.size) == yajl_status_ok) {
            parser->block_offset += parser->block.size;
            bool is_short = parser->block_offset - parser->token_end <= MAX_REPAIRED_BYTES;
            sea_input_skip(input, (is_short ? parser->token_end : parser->block_offset) - input->offset);
        } else if (*parser->failure.text) {
            return -1;
        } else if (!recover(parser, input)) {
            return 0;
        }
        if (input->offset - stepped_at < SEA_BLOCK_BYTES / 2)
            continue;
        stepped_at = input->offset;
        if (sea_buffer_step(buffer, sea_input_share_read(input), &parser->failure) < 0)
            return -1;
    }
    bool is_open_array = parser->depth == 1 && parser->levels[1].role == SEA_ROLE_EVENTS;
    if (input->damage || (parser->depth && !is_open_array))
        sea_buffer_damage(buffer, input->path, parser->block_offset,
                          input->damage ? input->damage : "the file is cut short");
    return 0;
}
