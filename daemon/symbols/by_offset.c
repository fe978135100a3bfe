#include "daemon/symbols/by_offset.h"

#include "base/memory.h"
#include "base/os.h"

#include <inttypes.h>

uint32_t sea_symbol_by_offset(struct sea_writer *writer, const char *module, uint64_t offset)
{
    char *name = sea_asprintf("%s+0x%" PRIx64, sea_file_name(module), offset);
    uint32_t id = sea_writer_add_symbol(writer, &(struct sea_symbol){ name, .module = module, .offset = offset });
    free(name);
    return id;
}
