#include "formats/import/importer.h"

#include "base/text.h"

#include <stdio.h>

#define AS_ROW(name) &sea_##name##_importer,
const struct sea_importer *const sea_importers[] = { SEA_IMPORTERS(AS_ROW) NULL };

#define MAGIC(text) text, sizeof(text) - 1

static const struct foreign {
    const char *magic;
    size_t bytes;
    const char *advice;
} foreigners[] = {
    { MAGIC("2ELIFREP"), "a big-endian perf.data; give the text of 'perf script'" },
    { MAGIC("ElfFile\0"), "a Windows event log, which cannot be imported; give the .etl file of a trace" },
    { MAGIC("Nettrace"), "a .NET trace; convert it with 'dotnet-trace convert --format Chromium'" },
    { MAGIC("MSCF\0\0\0\0"), "a cabinet archive; unpack it first" },
    { MAGIC("7z\xbc\xaf\x27\x1c"), "a 7-Zip archive; unpack it first" },
    { MAGIC("\3757zXZ"), "compressed with xz; unpack it first" },
    { MAGIC("BZh9"), "compressed with bzip2; unpack it first" },
};

const struct sea_importer *sea_importer_of(const struct sea_input *input, struct sea_error *error)
{
    char known[512] = "";
    for (size_t i = 0; sea_importers[i]; i++) {
        if (sea_importers[i]->recognises(input))
            return sea_importers[i];
        snprintf(known + strlen(known), sizeof(known) - strlen(known), "%s%s",
                 i == 0                 ? ""
                 : sea_importers[i + 1] ? ", "
                                        : " or ",
                 sea_importers[i]->name);
    }
    if (input->is_folder)
        sea_error_set(error, "%s holds no trace; give %s", input->path, known);
    else if (input->damage)
        sea_error_set(error, "%s: at byte %zu: %s; use another copy of it", input->path, input->head_bytes,
                      input->damage);
    else if (!input->head_bytes)
        sea_error_set(error, "%s is empty; give %s", input->path, known);
    else if (input->head_bytes > 3 && !input->head[0] != !input->head[1] && !input->head[2] != !input->head[3])
        sea_error_set(error, "%s seems to be UTF-16 without a byte order mark; save it as UTF-8", input->path);
    else if (sea_has_suffix(input->path, ".etl"))
        sea_error_set(error, "%s: at byte 0: no ETW log begins like this; give a file that a Windows logger wrote",
                      input->path);
    else if (sea_has_suffix(input->path, ".sea"))
        sea_error_set(error, "%s is only a part of a SEA folder; give the folder that ends in -PID", input->path);
    else
        sea_error_set(error, "%s: at byte 0: no format that can be imported begins like this; give %s", input->path,
                      known);
    for (const struct foreign *each = foreigners; each < foreigners + SEA_COUNT(foreigners); each++)
        if (input->head_bytes >= each->bytes && memcmp(input->head, each->magic, each->bytes) == 0)
            sea_error_set(error, "%s is %s", input->path, each->advice);
    return NULL;
}
