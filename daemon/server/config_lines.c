/* An INI library would only find the '='. inih also joins an indented line to the one before, splits a long one in two
 * and passes over a section that has no settings. */
#include "daemon/server/config_lines.h"

#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

enum { MAX_FILE_BYTES = 1 << 20, MAX_LINE_BYTES = 190, MAX_HEADING_BYTES = 49 };

static char *without_comment_and_spaces(char *text)
{
    char *end = text;
    while (*end && !(strchr("#;", *end) && (end == text || isspace((unsigned char)end[-1]))))
        end++;
    *end = '\0';
    return sea_trim(text);
}

static int parse_heading(char *text, struct sea_config_line *line, struct sea_error *error)
{
    size_t length = strlen(text);
    if (length <= strlen("[]") || strchr(text, ']') != text + length - 1)
        return sea_fail(error, "write [section] on a line of its own");
    if (length > MAX_HEADING_BYTES + strlen("[]"))
        return sea_fail(error, "the section's name has more than %d bytes; shorten it", MAX_HEADING_BYTES);
    text[length - 1] = '\0';
    line->section = text + 1;
    line->key = line->value = NULL;
    return 0;
}

/* Cuts the text into the pieces that `line` points to. */
static int parse_line(char *text, struct sea_config_line *line, struct sea_error *error)
{
    if (strlen(text) > MAX_LINE_BYTES)
        return sea_fail(error, "the line has more than %d bytes; shorten it", MAX_LINE_BYTES);
    if (*text == '[')
        return parse_heading(text, line, error);
    char *value = strpbrk(text, "=:");
    if (!value)
        return sea_fail(error, "write [section] or name = value");
    *value++ = '\0';
    value = sea_trim(value);
    size_t length = strlen(value);
    if (length >= 2 && strchr("\"'", *value) && value[length - 1] == *value) {
        value[length - 1] = '\0';
        value++;
    }
    line->key = sea_trim(text);
    line->value = value;
    return 0;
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
    int rc = 0;
    if (ferror(file))
        rc = sea_fail(error, "cannot read %s: %s; check the path", path, strerror(errno));
    else if (strlen(*text) != bytes)
        rc = sea_fail(error, "%s is UTF-16, or is not text; save it as UTF-8", path);
    else if (bytes > MAX_FILE_BYTES)
        rc = sea_fail(error, "%s is larger than 1 MiB; check that it is the file of settings", path);
    fclose(file);
    return rc;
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
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    char *whole = NULL;
    int rc = read_text(path, may_be_absent, &whole, error);
    struct sea_config_line line = { .section = "" };
    for (char *rest = whole; rc == 0 && rest;) {
        char *text = next_line(&rest);
        line.number++;
        while (strncmp(text = sea_trim(text), byte_order_mark, strlen(byte_order_mark)) == 0)
            text += strlen(byte_order_mark);
        text = without_comment_and_spaces(text);
        if (*text && (parse_line(text, &line, error) < 0 || take(context, &line, error) < 0))
            rc = sea_fail(error, "%s:%d: %s", path, line.number, error->text);
    }
    free(whole);
    return rc;
}
