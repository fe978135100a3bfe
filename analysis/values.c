#include "analysis/values.h"

#include "base/memory.h"

#include <inttypes.h>
#include <stdio.h>

struct sea_short_text sea_real_text(double real)
{
    struct sea_short_text result;
    snprintf(result.text, sizeof(result.text), "%.15g", real);
    if (strtod(result.text, NULL) != real)
        snprintf(result.text, sizeof(result.text), "%.17g", real);
    return result;
}

char *sea_value_text(const struct sea_value *value)
{
    switch (value->type) {
    case SEA_NULL:
        return NULL;
    case SEA_INT:
        return sea_asprintf("%" PRId64, value->integer);
    case SEA_REAL:
        return sea_asprintf("%.15g", value->real);
    case SEA_TEXT:
    case SEA_BLOB:
        return sea_asprintf("%.*s", (int)value->bytes, value->text);
    default:
        return sea_asprintf("%" PRIu64, value->bits);
    }
}

char *sea_arg_key(const char *name, const struct sea_annotation *arg)
{
    return arg->element ? sea_asprintf("%s[%u]", name, arg->element - 1) : sea_strdup(name);
}
