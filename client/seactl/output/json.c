#include "client/seactl/output/json.h"

#include "base/text.h"

json_t *sea_json_from(const char *text)
{
    if (!text)
        return json_null();
    char *valid = sea_text_valid(text);
    json_t *string = json_string(valid);
    free(valid);
    return string;
}

void sea_json_print(json_t *value)
{
    /* ASCII alone, as JSON would let a terminal's 8-bit control codes through. */
    json_dumpf(value, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII);
    putchar('\n');
    json_decref(value);
}
