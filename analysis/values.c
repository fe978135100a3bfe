#include "analysis/values.h"

#include "base/units.h"

#include <inttypes.h>

void sea_json_value(char **out, const struct sea_value *value)
{
    if (value->type == SEA_NULL) {
        sea_append_text(out, "null");
    } else if (value->type == SEA_INT) {
        sea_json_int(out, value->integer);
    } else if (value->type == SEA_REAL) {
        sea_json_real(out, value->real);
    } else if (value->type == SEA_TEXT || value->type == SEA_BLOB) {
        arrput(*out, '"');
        sea_text_append_json(out, value->text, value->bytes);
        arrput(*out, '"');
    } else {
        sea_json_uint(out, value->bits);
    }
}

char *sea_value_text(const struct sea_value *value)
{
    switch (value->type) {
    case SEA_NULL:
        return NULL;
    case SEA_INT:
        return sea_asprintf("%" PRId64, value->integer);
    case SEA_REAL:
        return sea_strdup(sea_real_text(value->real).text);
    case SEA_TEXT:
    case SEA_BLOB:
        return sea_asprintf("%.*s", (int)value->bytes, value->text);
    default:
        return sea_asprintf("%" PRIu64, value->bits);
    }
}

char *sea_hex_text(const void *bytes, size_t count)
{
    char *text = sea_zalloc(2 * count + 1);
    for (size_t i = 0; i < 2 * count; i++)
        text[i] = "0123456789abcdef"[((const uint8_t *)bytes)[i / 2] >> (i % 2 ? 0 : 4) & 15];
    return text;
}

char *sea_arg_key(const char *name, const struct sea_annotation *arg)
{
    return arg->element ? sea_asprintf("%s[%u]", name, arg->element - 1) : sea_strdup(name);
}

const struct sea_annotation *sea_find_arg(struct sea_reader *reader, const struct sea_batch *batch,
                                          const struct sea_event *event, const char *key)
{
    for (const struct sea_annotation *annotation = sea_batch_annotation(batch, event->first_annotation); annotation;
         annotation = sea_batch_annotation(batch, annotation->next)) {
        const char *name =
            annotation->type == SEA_ANNOTATION_ARG ? sea_reader_label(reader, annotation->label)->name : NULL;
        if (name && strcmp(name, key) == 0)
            return annotation;
    }
    return NULL;
}
