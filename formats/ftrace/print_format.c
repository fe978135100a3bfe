#include "formats/ftrace/print_format.h"

#include <ctype.h>
#include <string.h>

/* The comma that ends the C expression at `text`, or the end of the line. */
static const char *end_of_argument(const char *text)
{
    bool is_quoted = false;
    for (int depth = 0; *text && *text != '\n' && (*text != ',' || depth || is_quoted); text++) {
        if (*text == '\\' && text[1])
            text++;
        else if (*text == '"')
            is_quoted = !is_quoted;
        else if (!is_quoted)
            depth += (*text == '(' || *text == '{') - (*text == ')' || *text == '}');
    }
    return text;
}

static const char *next_argument(const char *comma)
{
    return *comma == ',' ? end_of_argument(comma + 1) : comma;
}

static bool names_field(const char *argument, const char *end, const char *field)
{
    const char *name = strstr(argument, "REC->");
    if (!name || name >= end)
        return false;
    name += strlen("REC->");
    size_t bytes = strlen(field);
    return strncmp(name, field, bytes) == 0 && !isalnum((unsigned char)name[bytes]) && name[bytes] != '_';
}

bool sea_prints_as_function(const char *format_text, const char *field)
{
    const char *at = strstr(format_text, "\nprint fmt:");
    if (!at)
        return false;
    const char *end = end_of_argument(++at), *argument = end;
    while ((at = memchr(at, '%', (size_t)(end - at)))) {
        for (at++; at < end && !isalpha((unsigned char)*at) && *at != '%'; at++)
            if (*at == '*')
                argument = next_argument(argument);
        if (at == end)
            break;
        if (*at++ == '%')
            continue;
        const char *after = next_argument(argument);
        if (at[-1] == 'p' && at < end && strchr("sSfF", *at) && names_field(argument, after, field))
            return true;
        argument = after;
    }
    return false;
}
