#include "client/collector/itt/format.h"

#include "client/collector/core/os.h"
#include "client/collector/core/wide_text.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/types.h>
#include <wchar.h>

enum {
    MAX_CONVERSIONS = 32, /* keeps a format with too few values from walking off the stack */
    MAX_WIDTH = 999,
    MAX_FLAGS = 5,
    SMALLEST_PAGE = 4096,
    REFUSED = -1,
};

/* One conversion, with its width and precision taken out, to be passed as "*.*". */
struct conversion {
    char spec[sizeof("%*.*llx") + MAX_FLAGS];
    char length[3], letter;
    int width, precision;
};

static bool parse_number(const char **at, va_list *values, int *number)
{
    *number = 0;
    if (**at == '*') {
        (*at)++;
        *number = va_arg(*values, int);
    } else {
        for (; **at >= '0' && **at <= '9' && *number <= MAX_WIDTH; (*at)++)
            *number = *number * 10 + (**at - '0');
    }
    return *number >= -MAX_WIDTH && *number <= MAX_WIDTH;
}

/* Returns what follows the conversion that starts after a '%', or NULL. */
static const char *parse(const char *at, va_list *values, struct conversion *conversion)
{
    const char *flags = at;
    int flag_count = (int)strspn(at, "-+ #0");
    at += flag_count;
    *conversion = (struct conversion){ .precision = -1 };
    if (flag_count > MAX_FLAGS || !parse_number(&at, values, &conversion->width))
        return NULL;
    if (*at == '.') {
        at++;
        if (!parse_number(&at, values, &conversion->precision))
            return NULL;
    }
    size_t length = strspn(at, "hlzjt");
    if (length > 2 || (length == 2 && (at[0] != at[1] || !strchr("hl", *at))) || !at[length])
        return NULL;
    memcpy(conversion->length, at, length);
    conversion->letter = at[length];
    snprintf(conversion->spec, sizeof(conversion->spec), "%%%.*s*.*%s%c", flag_count, flags, conversion->length,
             conversion->letter);
    return at + length + 1;
}

/* Whether printing up to `limit` units of the text would stay in mapped memory. */
static bool is_readable_text(const char *text, size_t unit, size_t limit)
{
    static const char terminator[sizeof(wchar_t)];
    if ((uintptr_t)text % unit)
        return false;
    for (const char *at = text; at < text + limit * unit; at += unit) {
        if ((at == text || (uintptr_t)at % SMALLEST_PAGE == 0) && !sea_os_is_readable(at))
            return false;
        if (memcmp(at, terminator, unit) == 0)
            break;
    }
    return true;
}

#define PRINT(type) snprintf(out, room, c->spec, c->width, c->precision, va_arg(*values, type))

static int print_integer(char *out, size_t room, const struct conversion *c, va_list *values)
{
    if (strcmp(c->length, "ll") == 0 || *c->length == 'j')
        return PRINT(long long);
    if (*c->length == 'z' || *c->length == 't')
        return PRINT(size_t);
    return *c->length == 'l' ? PRINT(long) : PRINT(int); // NOLINT(bugprone-branch-clone)
}

/* Whatever the locale, through which printf would fail or allocate. */
static int print_text(char *out, size_t room, const struct conversion *c, va_list *values)
{
    const void *text = va_arg(*values, const void *);
    bool wide = strcmp(c->length, "l") == 0;
    size_t limit = c->precision >= 0 && (size_t)c->precision < room ? (size_t)c->precision : room;
    if (!text)
        return snprintf(out, room, "(null)");
    if ((*c->length && !wide) || !is_readable_text(text, wide ? sizeof(wchar_t) : 1, limit))
        return REFUSED;
    return wide ? sea_write_utf8(out, room, text, limit) : snprintf(out, room, c->spec, c->width, (int)limit, text);
}

static int print(char *out, size_t room, const struct conversion *c, va_list *values)
{
    if (strchr("diuxXo", c->letter) || (c->letter == 'c' && !*c->length))
        return print_integer(out, room, c, values);
    if (strchr("fFeEgGaA", c->letter) && (!*c->length || strcmp(c->length, "l") == 0))
        return PRINT(double);
    if (c->letter == 'p' && !*c->length)
        return PRINT(void *);
    return c->letter == 's' ? print_text(out, room, c, values) : REFUSED;
}

static enum sea_format_result format_into(char *out, size_t room, const char *format, va_list *values)
{
    for (int conversions = 0; *format;) {
        const char *next;
        int written;
        if (*format != '%' || format[1] == '%') {
            size_t plain = *format == '%' ? 1 : strcspn(format, "%");
            written = snprintf(out, room, "%.*s", (int)plain, format);
            next = format + (*format == '%' ? 2 : plain);
        } else {
            struct conversion conversion;
            next = conversions++ < MAX_CONVERSIONS ? parse(format + 1, values, &conversion) : NULL;
            written = next ? print(out, room, &conversion, values) : REFUSED;
        }
        if (written < 0) {
            snprintf(out, room, "%s", format);
            return SEA_FORMAT_REFUSED;
        }
        if ((size_t)written >= room)
            return SEA_FORMAT_CUT;
        out += written;
        room -= (size_t)written;
        format = next;
    }
    return SEA_FORMAT_WHOLE;
}

enum sea_format_result sea_format(char *out, size_t capacity, const char *format, va_list values)
{
    int saved_errno = errno;
    va_list copy;
    va_copy(copy, values);
    *out = '\0';
    enum sea_format_result result = format_into(out, capacity, format, &copy);
    va_end(copy);
    errno = saved_errno;
    return result;
}

/* Those of the module that was bound last, as a stub runs only until then. */
static _Atomic uintptr_t stubs[2];

void sea_note_variadic_stub(const void *stub)
{
    stubs[1] = stubs[0];
    stubs[0] = (uintptr_t)stub;
}

bool sea_is_in_variadic_stub(const void *address)
{
    enum { STUB_BYTES = 128 };
    return (uintptr_t)address - stubs[0] < STUB_BYTES || (uintptr_t)address - stubs[1] < STUB_BYTES;
}
