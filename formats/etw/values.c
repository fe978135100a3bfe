/* One value of each of ETW's types, as a number, text or bytes.
 *
 * Integers, booleans, pointers and reals are numbers. Strings, GUIDs, SIDs and IP addresses are text, and 8-bit text
 * keeps its bytes whatever its code page. A FILETIME is "2021-09-09T14:59:35.7990000Z" and a SYSTEMTIME
 * "2021-09-09T14:59:35.799". Binary and custom types are bytes. */
#include "formats/etw/container.h"
#include "formats/etw/decoder_private.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

/* The out-types that change what a value is, rather than how it is shown. */
enum { OUT_STRING = 2, OUT_PORT = 7, OUT_IPV4 = 8, OUT_IPV6 = 9, OUT_FILETIME = 16 };

enum { SID_HEAD_BYTES = 8, MAX_SID_PARTS = 15, IPV6_BYTES = 16, MAX_PRINTED = 64 };

static struct sea_value finish_text(char **text, size_t start)
{
    struct sea_value value = { SEA_TEXT, (uint32_t)(arrlenu(*text) - start), .bits = start };
    arrput(*text, '\0');
    return value;
}

static void SEA_PRINTF(2) print(char **text, const char *format, ...)
{
    size_t start = arrlenu(*text);
    va_list values;
    va_start(values, format);
    int length = vsnprintf(arraddnptr(*text, MAX_PRINTED), MAX_PRINTED, format, values);
    va_end(values);
    arrsetlen(*text, start + (size_t)length);
}

/* The code page is not in the file, so the bytes stay as they are. */
static struct sea_value narrow_text(struct sea_bytes bytes, char **text)
{
    size_t start = arrlenu(*text);
    sea_append(text, bytes.at, bytes.size);
    return finish_text(text, start);
}

static char *put_utf8(char *out, uint32_t code)
{
    static const uint8_t leads[] = { 0, 0xc0, 0xe0, 0xf0 };
    unsigned more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    *out++ = (char)(leads[more] | code >> 6 * more);
    while (more--)
        *out++ = (char)(0x80 | (code >> 6 * more & 0x3f));
    return out;
}

static struct sea_value wide_text(struct sea_bytes bytes, char **text)
{
    enum { HIGH = 0xd800, LOW = 0xdc00, HALF_BITS = 10, HALF_SIZE = 1 << HALF_BITS, REPLACEMENT = 0xfffd };
    size_t start = arrlenu(*text), units = bytes.size / 2;
    char *out = arraddnptr(*text, 3 * units + 1);
    for (size_t i = 0; i < units; i++) {
        uint32_t code = (uint32_t)sea_number_at(bytes.at + 2 * i, 2);
        if (code < 0x80) {
            *out++ = (char)code;
            continue;
        }
        uint32_t next = i + 1 < units ? (uint32_t)sea_number_at(bytes.at + 2 * i + 2, 2) : 0;
        if (code - HIGH < HALF_SIZE && next - LOW < HALF_SIZE) {
            code = 0x10000 + ((code - HIGH) << HALF_BITS) + (next - LOW);
            i++;
        }
        out = put_utf8(out, code - HIGH < 2 * HALF_SIZE ? REPLACEMENT : code);
    }
    arrsetlen(*text, (size_t)(out - *text));
    return finish_text(text, start);
}

/* By hand, as every event of an activity has one. */
static char *put_digits(char *out, uint64_t number, unsigned base, unsigned digits, char after)
{
    for (unsigned i = digits; i-- > 0; number /= base)
        out[i] = "0123456789abcdef"[number % base];
    out[digits] = after;
    return out + digits + 1;
}

void sea_etw_print_guid(char text[SEA_ETW_GUID_TEXT_BYTES], const struct sea_etw_guid *guid)
{
    uint64_t rest = __builtin_bswap64(sea_number_at(guid->rest, 8));
    text = put_digits(text, guid->first, 16, 8, '-');
    text = put_digits(text, guid->second, 16, 4, '-');
    text = put_digits(text, guid->third, 16, 4, '-');
    text = put_digits(text, rest >> 48, 16, 4, '-');
    put_digits(text, rest, 16, 12, '\0');
}

static struct sea_value read_guid(struct sea_cursor *in, char **text)
{
    struct sea_etw_guid guid = sea_etw_guid(in);
    size_t start = arrlenu(*text);
    sea_etw_print_guid(arraddnptr(*text, SEA_ETW_GUID_TEXT_BYTES), &guid);
    return (struct sea_value){ SEA_TEXT, SEA_ETW_GUID_TEXT_BYTES - 1, .bits = start };
}

/* Year, month, day, hour, minute, second and its fraction, as in ISO 8601. */
static struct sea_value time_text(const uint64_t parts[7], unsigned fraction_digits, bool is_utc, char **text)
{
    size_t start = arrlenu(*text);
    char *out = put_digits(arraddnptr(*text, MAX_PRINTED), parts[0], 10, parts[0] > 9999 ? 5 : 4, '-');
    for (size_t i = 1; i < 6; i++)
        out = put_digits(out, parts[i], 10, 2, "--T::."[i]);
    out = put_digits(out, parts[6], 10, fraction_digits, 'Z');
    arrsetlen(*text, (size_t)(out - *text) - !is_utc);
    return finish_text(text, start);
}

/* Windows's gmtime() knows no year before 1970. Years are counted from March here, so that a leap day comes last. */
static struct sea_value filetime_text(uint64_t filetime, char **text)
{
    enum { DAY_SECONDS = 86400, ERA_DAYS = 146097, MARCH_TO_JANUARY = 306 };
    uint64_t seconds = filetime / SEA_ETW_FILETIME_PER_SECOND, days = seconds / DAY_SECONDS + MARCH_TO_JANUARY;
    uint64_t of_era = days % ERA_DAYS, years = (of_era - of_era / 1460 + of_era / 36524 - of_era / 146096) / 365;
    uint64_t of_year = of_era - (365 * years + years / 4 - years / 100), months = (5 * of_year + 2) / 153;
    const uint64_t parts[] = {
        1600 + days / ERA_DAYS * 400 + years + (months >= 10),
        (months + 2) % 12 + 1,
        of_year - (153 * months + 2) / 5 + 1,
        seconds / 3600 % 24,
        seconds / 60 % 60,
        seconds % 60,
        filetime % SEA_ETW_FILETIME_PER_SECOND,
    };
    return time_text(parts, 7, true, text);
}

static struct sea_value read_systemtime(struct sea_cursor *in, char **text)
{
    uint64_t parts[7];
    for (size_t i = 0; i < SEA_COUNT(parts); i++) {
        if (i == 2)
            sea_get_bytes(in, 2); /* the day of the week */
        parts[i] = sea_get_u16(in);
    }
    return time_text(parts, 3, false, text);
}

static struct sea_value read_sid(struct sea_cursor *in, char **text)
{
    size_t start = arrlenu(*text);
    unsigned revision = sea_get_u8(in), parts = sea_get_u8(in);
    print(text, "S-%u-%" PRIu64, revision, (uint64_t)__builtin_bswap64(sea_get_number(in, 6)) >> 16);
    while (parts-- && !in->is_broken)
        print(text, "-%" PRIu32, sea_get_u32(in));
    return finish_text(text, start);
}

static struct sea_value read_token_sid(struct sea_cursor *in, size_t pointer_bytes, char **text)
{
    struct sea_cursor ahead = *in;
    sea_get_bytes(&ahead, 2 * pointer_bytes);
    if (sea_cursor_left(&ahead) >= SID_HEAD_BYTES && ahead.at[0] == 1 && ahead.at[1] <= MAX_SID_PARTS &&
        !sea_number_at(ahead.at + 2, 5)) {
        *in = ahead;
        return read_sid(in, text);
    }
    if (sea_get_u32(in))
        in->is_broken = true;
    return sea_text(NULL);
}

static struct sea_value read_binary(struct sea_cursor *in, unsigned out, char **text)
{
    struct sea_bytes bytes = sea_get_bytes(in, sea_get_u16(in));
    if (out != OUT_IPV6 || bytes.size != IPV6_BYTES)
        return sea_etw_blob(bytes);
    size_t start = arrlenu(*text);
    for (size_t i = 0; i < IPV6_BYTES; i += 2)
        print(text, "%s%x", i ? ":" : "", (unsigned)(bytes.at[i] << 8 | bytes.at[i + 1]));
    return finish_text(text, start);
}

bool sea_etw_is_character(const struct sea_etw_slot *slot)
{
    return slot->out == OUT_STRING && slot->in >= SEA_IN_I8 && slot->in <= SEA_IN_U16;
}

struct sea_value sea_etw_read_characters(struct sea_cursor *in, const struct sea_etw_slot *slot, size_t count,
                                         char **text)
{
    return slot->in <= SEA_IN_U8 ? narrow_text(sea_get_bytes(in, count), text)
                                 : wide_text(sea_get_bytes(in, 2 * count), text);
}

static struct sea_value read_integer(struct sea_cursor *in, const struct sea_etw_slot *slot, size_t bytes,
                                     bool is_signed, char **text)
{
    if (sea_etw_is_character(slot))
        return sea_etw_read_characters(in, slot, 1, text);
    uint64_t bits = bytes == 4   ? sea_get_u32(in)
                    : bytes == 8 ? sea_get_number(in, 8)
                    : bytes == 2 ? sea_get_u16(in)
                                 : sea_get_u8(in);
    if (slot->out == OUT_PORT && bytes == 2)
        return sea_int(__builtin_bswap16((uint16_t)bits));
    if (slot->out == OUT_FILETIME && bytes == 8)
        return filetime_text(bits, text);
    if (slot->out == OUT_IPV4 && bytes == 4) {
        size_t start = arrlenu(*text);
        for (unsigned i = 0; i < 4; i++)
            print(text, "%s%d", i ? "." : "", (uint8_t)(bits >> 8 * i));
        return finish_text(text, start);
    }
    uint64_t sign = UINT64_C(1) << (8 * bytes - 1);
    return is_signed ? sea_int((int64_t)((bits ^ sign) - sign)) : sea_etw_unsigned(bits);
}

static struct sea_value read_float(struct sea_cursor *in)
{
    union {
        uint32_t bits;
        float real;
    } number = { sea_get_u32(in) };
    return (struct sea_value){ SEA_REAL, .real = number.real };
}

struct sea_value sea_etw_read_value(struct sea_cursor *in, const struct sea_etw_slot *slot, size_t pointer_bytes,
                                    char **text)
{
    switch (slot->in) {
    case SEA_IN_I8 ... SEA_IN_U64: /* each size, signed and then not */
        return read_integer(in, slot, (size_t)1 << (slot->in - SEA_IN_I8) / 2, slot->in % 2, text);
    case SEA_IN_BOOL32:
    case SEA_IN_HEX32:
        return read_integer(in, slot, 4, slot->in == SEA_IN_BOOL32, text);
    case SEA_IN_HEX64:
    case SEA_IN_POINTER:
        return read_integer(in, slot, slot->in == SEA_IN_POINTER ? pointer_bytes : 8, false, text);
    case SEA_IN_FLOAT:
        return read_float(in);
    case SEA_IN_DOUBLE:
        return (struct sea_value){ SEA_REAL, .bits = sea_get_number(in, 8) };
    case SEA_IN_UTF16:
        return wide_text(sea_etw_string(in, 2), text);
    case SEA_IN_ANSI:
        return narrow_text(sea_etw_string(in, 1), text);
    case SEA_IN_COUNTED_UTF16:
        return wide_text(sea_get_bytes(in, sea_get_u16(in)), text);
    case SEA_IN_COUNTED_ANSI:
        return narrow_text(sea_get_bytes(in, sea_get_u16(in)), text);
    case SEA_IN_BINARY:
    case SEA_IN_COUNTED_BINARY:
        return read_binary(in, slot->out, text);
    case SEA_IN_GUID:
        return read_guid(in, text);
    case SEA_IN_FILETIME:
        return filetime_text(sea_get_number(in, 8), text);
    case SEA_IN_SYSTEMTIME:
        return read_systemtime(in, text);
    case SEA_IN_SID:
        return read_sid(in, text);
    case SEA_IN_TOKEN_SID:
        return read_token_sid(in, pointer_bytes, text);
    default:
        return sea_text(NULL);
    }
}
