/* The list of export formats. */
#include "base/text.h"
#include "formats/export/export.h"

#include <strings.h>

/* Each NAME has a sea_format_NAME. An extension comes before any shorter one that it ends in. */
#define FORMATS(X) \
    X(json) \
    X(perfetto) \
    X(systrace) \
    X(ctf) \
    X(projections) \
    X(btf) \
    X(qt) \
    X(gv) \
    X(dgml) \
    X(stat) \
    X(pprof) \
    X(folded) \
    X(sqlite) \
    X(csv) \
    X(parquet) \
    X(seadb) \
    X(perfmap)

#define AS_DECLARATION(name) extern const struct sea_format sea_format_##name;
#define AS_POINTER(name) &sea_format_##name,
FORMATS(AS_DECLARATION)
const struct sea_format *const sea_formats[] = { FORMATS(AS_POINTER) NULL };

const struct sea_format *sea_format_named(const char *name)
{
    for (const struct sea_format *const *format = sea_formats; *format; format++)
        if (strcasecmp(name, (*format)->name) == 0)
            return *format;
    return NULL;
}

static bool ends_in(const char *path, size_t length, const char *extension)
{
    return length >= strlen(extension) &&
           strncasecmp(path + length - strlen(extension), extension, strlen(extension)) == 0;
}

const struct sea_format *sea_format_of_path(const char *path)
{
    size_t length = strlen(path) - (sea_has_suffix(path, SEA_GZIP_EXTENSION) ? strlen(SEA_GZIP_EXTENSION) : 0);
    while (length && strchr(SEA_SEPARATORS, path[length - 1]))
        length--;
    for (const struct sea_format *const *format = sea_formats; *format; format++)
        if (ends_in(path, length, (*format)->extension) ||
            ((*format)->other_extension && ends_in(path, length, (*format)->other_extension)))
            return *format;
    return NULL;
}
