/* An INI library would only find the '='. inih also joins an indented line to the one before, splits a long one in two
 * and passes over a section that has no settings. */
#include "daemon/server/config_lines.h"

#include "base/memory.h"
#include "base/text.h"
#include "storage/format/utf16.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

enum { MAX_FILE_BYTES = 1 << 20 };

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

/* Text that was pasted from a page or another file brings these two, which look like a space and like nothing. Returns
 * the bytes of the white space character at `text`, or 0. */
static size_t space_at(const char *text)
{
    if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        return strlen(BYTE_ORDER_MARK);
    if (strncmp(text, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE)) == 0)
        return strlen(NO_BREAK_SPACE);
    return isspace((unsigned char)*text) != 0;
}

static char *skip_spaces(char *text)
{
    while (space_at(text))
        text += space_at(text);
    return text;
}

static bool is_comment_or_empty(const char *text)
{
    return !*text || *text == '#' || *text == ';';
}

/* Cuts off a comment that follows a space, makes every space a plain one, and trims the rest. */
static char *clean(char *text)
{
    char *out = text;
    for (const char *in = text; *in;) {
        size_t space = space_at(in);
        if (space && is_comment_or_empty(in + space))
            break;
        *out++ = (char)(space > 1 ? ' ' : *in);
        in += space ? space : 1;
    }
    *out = '\0';
    return sea_trim(text);
}

/* A value in quotes is taken as it is, up to the first closing quote that only a comment follows. */
static int parse_value(char *text, struct sea_config_line *line, struct sea_error *error)
{
    char *opening = skip_spaces(text);
    if (*opening == '"' || *opening == '\'') {
        if (!strchr(opening + 1, *opening))
            return sea_fail(error, "the value's opening quote has no closing one; add it");
        for (char *closing = opening; (closing = strchr(closing + 1, *opening));) {
            if (!closing[1] || (space_at(closing + 1) && is_comment_or_empty(skip_spaces(closing + 1)))) {
                *closing = '\0';
                line->value = opening + 1;
                return 0;
            }
        }
    }
    text = clean(text);
    line->value = *text ? text : NULL;
    return 0;
}

/* Cuts the text into the pieces that `line` points to. */
static int parse_line(char *text, struct sea_config_line *line, struct sea_error *error)
{
    line->section = line->key = line->value = NULL;
    if (*text == '[') {
        char *end = strchr(clean(text), ']');
        if (!end || end[1] || end == text + 1)
            return sea_fail(error, "write [section] on a line of its own");
        *end = '\0';
        line->section = sea_trim(text + 1);
        return 0;
    }
    char *sign = text + strcspn(text, "=:#;");
    if (is_comment_or_empty(sign))
        return sea_fail(error, "write [section] or name = value");
    *sign = '\0';
    line->key = clean(text);
    return parse_value(sign + 1, line, error);
}

/* Gives NULL, without a failure, for a file that may be absent and is. */
static int read_text(const char *path, bool may_be_absent, char **text, struct sea_error *error)
{
    FILE *file = fopen(path, "re");
    if (!file && errno == ENOENT && may_be_absent)
        return 0;
    if (!file)
        return sea_fail(error, "cannot read %s: %s; check the path", path, strerror(errno));
    *text = sea_zalloc(MAX_FILE_BYTES + 2);
    size_t bytes = fread(*text, 1, MAX_FILE_BYTES + 1, file);
    int rc = ferror(file) ? sea_fail(error, "cannot read %s: %s; check the path", path, strerror(errno)) : 0;
    fclose(file);
    if (rc < 0)
        return -1;
    if (bytes > MAX_FILE_BYTES)
        return sea_fail(error, "%s is larger than 1 MiB; check that it is the file of settings", path);
    if (sea_is_utf16_mark(*text)) {
        char *saved = *text;
        *text = sea_from_utf16(saved, &bytes);
        free(saved);
    }
    if (strlen(*text) != bytes)
        return sea_fail(error, "%s is UTF-16 without a byte order mark, or is not text; save it as UTF-8", path);
    return 0;
}

static char *next_line(char **rest)
{
    char *line = *rest, *end = line + strcspn(line, "\r\n");
    *rest = !*end ? NULL : end + (strncmp(end, "\r\n", 2) == 0 ? 2 : 1);
    *end = '\0';
    return line;
}

int sea_config_read_lines(const char *path, bool may_be_absent,
                          int (*take)(void *context, const struct sea_config_line *line, struct sea_error *error),
                          void *context, struct sea_error *error)
{
    char *whole = NULL;
    int rc = read_text(path, may_be_absent, &whole, error);
    struct sea_config_line line = { 0 };
    for (char *rest = whole; rc == 0 && rest;) {
        char *text = skip_spaces(next_line(&rest));
        line.number++;
        if (!is_comment_or_empty(text) && (parse_line(text, &line, error) < 0 || take(context, &line, error) < 0))
            rc = sea_fail(error, "%s:%d: %s", path, line.number, error->text);
    }
    free(whole);
    return rc;
}
