/* lines.h: reads an input line by line, and accounts for the lines that its format cannot read. */
#pragma once

#include "formats/import/buffer.h"

/* The caller sets the first four members and zeroes the rest. */
struct sea_lines {
    struct sea_import_buffer *buffer;
    struct sea_input *input;
    size_t max_bytes; /* a longer line is cut */
    struct sea_error *error;

    char *text;
    uint64_t offset, stepped_at, rejected, first_rejected;
    bool has_failed, is_cut, lacks_end;
};

/* The next line without the white space at its end, for the caller to change. NULL at the end or after a failure. */
char *sea_lines_next(struct sea_lines *lines);
/* The line at hand is left out. */
void sea_lines_reject(struct sea_lines *lines);
/* `whose` completes "a line is not". Returns -1 after a failure. */
int sea_lines_finish(struct sea_lines *lines, const char *whose);

static inline char *sea_skip_spaces(char *text)
{
    while (*text == ' ' || *text == '\t')
        text++;
    return text;
}

/* What follows `start`, if the text begins with it, or else NULL. */
static inline char *sea_after(char *text, const char *start)
{
    return sea_starts_with(text, start) ? text + strlen(start) : NULL;
}

/* Whether any line of the input's head passes the test, which may change it. */
bool sea_any_line(const struct sea_input *input, bool (*passes)(char *line));
