#include "formats/import/lines.h"

#include <inttypes.h>

static void cut_end(char *text, size_t bytes)
{
    while (bytes && (text[bytes - 1] == ' ' || text[bytes - 1] == '\t' || text[bytes - 1] == '\r'))
        bytes--;
    text[bytes] = '\0';
}

char *sea_lines_next(struct sea_lines *lines)
{
    struct sea_input *input = lines->input;
    if (input->offset - lines->stepped_at >= SEA_BLOCK_BYTES) {
        lines->stepped_at = input->offset;
        if ((lines->has_failed = sea_buffer_step(lines->buffer, sea_input_share_read(input), lines->error) < 0))
            return NULL;
    }
    uint64_t offset = input->offset;
    sea_array_clear(lines->text);
    const uint8_t *newline = NULL;
    for (struct sea_bytes held; !newline && (held = sea_input_peek(input, 1)).size;) {
        newline = memchr(held.at, *input->line_end, held.size);
        size_t length = newline ? (size_t)(newline - held.at) : held.size;
        sea_append(&lines->text, held.at, SEA_MIN(length, lines->max_bytes - arrlenu(lines->text)));
        sea_input_skip(input, length + (newline != NULL));
    }
    if (!newline && (input->offset == offset || input->damage))
        return NULL;
    lines->offset = offset;
    lines->is_cut = input->offset - offset > lines->max_bytes + 1;
    lines->buffer->stats[SEA_STAT_CUT_VALUE] += lines->is_cut;
    arrput(lines->text, '\0');
    cut_end(lines->text, arrlenu(lines->text) - 1);
    lines->lacks_end = !newline && *lines->text;
    return lines->text;
}

void sea_lines_reject(struct sea_lines *lines)
{
    if (!lines->rejected++)
        lines->first_rejected = lines->offset;
}

int sea_lines_finish(struct sea_lines *lines, const char *whose)
{
    struct sea_import_buffer *buffer = lines->buffer;
    const char *path = lines->input->path;
    arrfree(lines->text);
    if (lines->has_failed)
        return -1;
    if (lines->input->damage)
        sea_buffer_damage(buffer, path, lines->input->offset, lines->input->damage);
    if (lines->lacks_end)
        sea_target_warn(buffer->target, "%s: at byte %" PRIu64 ": the last line has no end, and may be cut short", path,
                        lines->offset);
    if (!lines->rejected)
        return 0;
    if (lines->rejected > buffer->items)
        return sea_fail(lines->error,
                        "%s: at byte %" PRIu64 ": a line is not %s, nor are most of the others; give the file as its "
                        "tool wrote it",
                        path, lines->first_rejected, whose);
    sea_target_warn(buffer->target, "%s: at byte %" PRIu64 ": a line is not %s; %" PRIu64 " such lines were left out",
                    path, lines->first_rejected, whose, lines->rejected);
    sea_buffer_gap(buffer, buffer->end_ts,
                   &(struct sea_buffered_gap){ NULL, buffer->end_ts, lines->rejected, .reason = "damaged_input" });
    return 0;
}

bool sea_any_line(const struct sea_input *input, bool (*passes)(char *line))
{
    char *head = sea_strdup(input->head);
    bool found = false;
    for (char *rest = head, *line; !found && (line = strsep(&rest, input->line_end));) {
        cut_end(line, strlen(line));
        found = passes(line);
    }
    free(head);
    return found;
}
