#include "client/seactl/os/linux/shell.h"

#include "base/memory.h"

#include <string.h>

#define QUOTED_QUOTE "'\\''"

char *sea_shell_word(const char *text)
{
    char *word = sea_zalloc(strlen(text) * strlen(QUOTED_QUOTE) + sizeof("''")), *at = word;
    for (*at++ = '\''; *text; text++) {
        if (*text == '\'')
            at = stpcpy(at, QUOTED_QUOTE);
        else
            *at++ = *text;
    }
    *at = '\'';
    return word;
}
