#include "storage/read/numbered_names.h"

#include "base/memory.h"

#include <stdbool.h>

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"
enum { SHORTEST_HEX_ID = 8, UUID_LENGTH = 36 };

static bool is_letter(char byte)
{
    return (unsigned)((byte | 0x20) - 'a') < 26;
}

/* Of an address, a UUID or a hash. 0 if none begins here. */
static size_t hex_length(const char *at)
{
    if (at[0] == '0' && at[1] == 'x')
        return 2 + strspn(at + 2, HEX_DIGITS);
    size_t length = strspn(at, HEX_DIGITS);
    if (length == SHORTEST_HEX_ID && strspn(at, HEX_DIGITS "-") == UUID_LENGTH)
        return UUID_LENGTH;
    return length >= SHORTEST_HEX_ID && strcspn(at, DIGITS) < length ? length : 0;
}

char *sea_group_numbers(char *name)
{
    if (!name)
        return NULL;
    char *out = name;
    bool is_in_word = false;
    for (const char *at = name; *at;) {
        size_t length = is_in_word ? 0 : hex_length(at);
        if ((!length || is_letter(at[length])) && !(length = strspn(at, DIGITS))) {
            is_in_word = is_letter(*at);
            *out++ = *at++;
            continue;
        }
        if (is_letter(at[length]))
            out = (char *)memmove(out, at, length) + length;
        else
            *out++ = '#';
        at += length;
        is_in_word = true;
    }
    *out = 0;
    return name;
}

static void give_grouped(sqlite3_context *result, int count, sqlite3_value **arguments)
{
    (void)count;
    sqlite3_result_text(result, sea_group_numbers(sea_strdup((const char *)sqlite3_value_text(*arguments))), -1, free);
}

int sea_add_group_numbers(sqlite3 *db)
{
    return sqlite3_create_function(db, "group_numbers", 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS, NULL,
                                   give_grouped, NULL, NULL);
}
