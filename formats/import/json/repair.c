/* What to do where JSON is not valid. Real writers leave bare words such as NaN, and strings with bare backslashes and
 * control bytes. */
#include "formats/import/json/repair.h"

#include "base/buffer.h"

size_t sea_json_count_among(struct sea_bytes text, size_t from, const char *letters)
{
    size_t at = from;
    while (at < text.size && text.at[at] && strchr(letters, text.at[at]))
        at++;
    return at - from;
}

/* The first byte from `at` on that is no white space, or 0. */
static char next_letter(struct sea_bytes text, size_t *at)
{
    *at += sea_json_count_among(text, *at, SEA_JSON_SPACE);
    return (char)(*at < text.size ? text.at[(*at)++] : 0);
}

/* A quote may follow a path's last backslash, so only what comes after it tells whether it ends the string. */
static bool ends_string(struct sea_bytes text, size_t at, bool is_key)
{
    char next = next_letter(text, &at);
    if (is_key || next != ',')
        return is_key ? next == ':' : next == '}' || next == ']';
    return strchr("\"{", next_letter(text, &at));
}

static bool is_escape(const uint8_t *at, size_t left)
{
    return left > 1 && at[1] &&
           (strchr("\"\\/bfnrt", at[1]) ||
            (at[1] == 'u' && sea_json_count_among((struct sea_bytes){ at, left }, 2, "0123456789abcdefABCDEF") >= 4));
}

static size_t repair_string(struct sea_bytes text, bool is_key, char **out)
{
    size_t end = 1;
    for (; end < text.size && !(text.at[end] == '"' && ends_string(text, end + 1, is_key)); end++)
        if (text.at[end] == '\n' && next_letter(text, &(size_t){ end }) == '{') /* the next event of a torn file */
            return 0;
    if (end == text.size)
        return 0;
    bool has_escapes = true; /* one bare backslash shows that the writer escapes none */
    for (size_t at = 1; at < end; at++)
        if (text.at[at] == '\\')
            has_escapes &= is_escape(text.at + at, end - at), at++;
    arrput(*out, '"');
    for (size_t at = 1; at < end; at++) {
        uint8_t byte = text.at[at];
        if (byte == '\\' && has_escapes)
            sea_append(out, text.at + at++, 2);
        else if (byte < ' ' || byte == '\\' || byte == '"')
            sea_append_format(out, "\\u%04x", byte);
        else
            arrput(*out, (char)byte);
    }
    arrput(*out, '"');
    return end + 1;
}

size_t sea_json_repair(struct sea_bytes text, bool is_key, char **out)
{
    if (text.size && *text.at == '"')
        return repair_string(text, is_key, out);
    size_t length = 0;
    while (length < text.size && text.at[length] > ' ' && !strchr("\"\\,:[]{}", text.at[length]))
        length++;
    char next = next_letter(text, &(size_t){ length });
    if (is_key || !length || !next || !strchr(",]}", next))
        return 0;
    arrput(*out, '"');
    sea_append(out, text.at, length);
    arrput(*out, '"');
    return length;
}
