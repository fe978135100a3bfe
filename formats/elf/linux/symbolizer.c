#include "formats/elf/linux/symbolizer.h"

#include "base/binary_search.h"
#include "base/memory.h"
#include "formats/elf/linux/compressed.h"
#include "formats/elf/linux/debug_info.h"
#include "formats/elf/linux/ranges.h"
#include "formats/elf/linux/segments.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <libiberty/demangle.h>
#include <unistd.h>

/* The head of .eh_frame_hdr as every linker writes it, which a sorted table of functions follows. */
struct frame_index {
    uint8_t version, frames_encoding, count_encoding, table_encoding;
    int32_t frames;
    uint32_t count;
    struct {
        int32_t start, description;
    } table[];
};

struct sea_symbolizer {
    Dwfl *session;
    Dwfl_Module *module;
    Elf *elf;
    sea_fetch_debug_file *fetch;
    struct sea_address_range *symbols; /* values are names */
    const struct frame_index *frame_index;
    uint64_t frame_index_address;
    struct sea_debug_info *debug_info;
    uint64_t debug_bias; /* from the debug file's addresses to the file's */
    char **demangled, **inflated;
};

static int find_debug_file(Dwfl_Module *module, void **context, const char *name, Dwarf_Addr base, const char *file,
                           const char *link, GElf_Word crc, char **path)
{
    const struct sea_symbolizer *symbolizer = *context;
    int fd = dwfl_build_id_find_debuginfo(module, context, name, base, file, link, crc, path);
    if (fd >= 0 || !symbolizer->fetch)
        return fd;
    /* libdw asks a second time for the file that several debug files share, and then has the first one's bias. */
    Dwarf_Addr debug_bias, address;
    dwfl_module_info(module, NULL, NULL, NULL, &debug_bias, NULL, NULL, NULL);
    const unsigned char *id;
    int bytes = debug_bias == (Dwarf_Addr)-1 ? dwfl_module_build_id(module, &id, &address) : 0;
    return bytes > 0 ? symbolizer->fetch(id, (size_t)bytes) : -1;
}

/* Of several names for one address, people know the global one with the fewest underscores. */
static int rank_of(const GElf_Sym *symbol, const char *name)
{
    return (symbol->st_size ? 1 << 20 : 0) + (GELF_ST_BIND(symbol->st_info) != STB_LOCAL ? 1 << 19 : 0) -
           (int)SEA_MIN(strspn(name, "_"), 8) * 1024 - (int)strnlen(name, 1023);
}

/* dwfl_module_addrname() would scan the whole table for each address. */
static void read_symbols(struct sea_symbolizer *symbolizer, Dwarf_Addr bias)
{
    for (int i = 1, count = dwfl_module_getsymtab(symbolizer->module); i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        GElf_Word section;
        const char *name = dwfl_module_getsym_info(symbolizer->module, i, &symbol, &address, &section, NULL, NULL);
        if (!name || !*name || section == SHN_UNDEF)
            continue;
        unsigned type = GELF_ST_TYPE(symbol.st_info);
        if (type == STT_FUNC || type == STT_GNU_IFUNC || (symbol.st_size && (type == STT_NOTYPE || type == STT_OBJECT)))
            arrput(symbolizer->symbols,
                   ((struct sea_address_range){ address - bias, symbol.st_size ? address - bias + symbol.st_size : 0,
                                                (uintptr_t)name, rank_of(&symbol, name) }));
    }
    sea_ranges_sort(symbolizer->symbols);
    /* Assembly code often gives a function no size. */
    for (size_t i = 0; i + 1 < arrlenu(symbolizer->symbols); i++)
        if (!symbolizer->symbols[i].end)
            symbolizer->symbols[i].end = SEA_MIN(symbolizer->symbols[i + 1].start, symbolizer->symbols[i].start + 1);
}

static void find_frame_index(struct sea_symbolizer *symbolizer)
{
    size_t bytes;
    const char *image = elf_rawfile(symbolizer->elf, &bytes);
    GElf_Phdr segment;
    for (int i = 0; image && gelf_getphdr(symbolizer->elf, i, &segment); i++) {
        if (segment.p_type != PT_GNU_EH_FRAME || segment.p_offset % 4 || segment.p_offset > bytes ||
            bytes - segment.p_offset < sizeof(struct frame_index))
            continue;
        const struct frame_index *index = (const struct frame_index *)(image + segment.p_offset);
        if (index->version == 1 && (index->frames_encoding & 7) == DW_EH_PE_udata4 &&
            index->count_encoding == DW_EH_PE_udata4 && index->table_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4) &&
            index->count <= (bytes - segment.p_offset - sizeof(*index)) / sizeof(*index->table)) {
            symbolizer->frame_index = index;
            symbolizer->frame_index_address = segment.p_vaddr;
        }
    }
}

struct sea_symbolizer *sea_symbolizer_open(int fd, bool reads_dwarf, sea_fetch_debug_file *fetch)
{
    static const Dwfl_Callbacks callbacks = { .find_debuginfo = find_debug_file,
                                              .section_address = dwfl_offline_section_address };
    struct sea_symbolizer *symbolizer = SEA_NEW(struct sea_symbolizer);
    symbolizer->fetch = fetch;
    symbolizer->session = dwfl_begin(&callbacks);
    symbolizer->module = dwfl_report_elf(symbolizer->session, "module", "", fd, 0, true);
    dwfl_report_end(symbolizer->session, NULL, NULL);
    if (!symbolizer->module)
        close(fd);
    Dwarf_Addr bias, debug_bias;
    if (!symbolizer->module || !(symbolizer->elf = dwfl_module_getelf(symbolizer->module, &bias))) {
        sea_symbolizer_close(symbolizer);
        return NULL;
    }
    void **context;
    dwfl_module_info(symbolizer->module, &context, NULL, NULL, NULL, NULL, NULL, NULL);
    *context = symbolizer;
    read_symbols(symbolizer, bias);
    find_frame_index(symbolizer);
    Elf *with_symbols; /* the debug file, if the file itself is stripped */
    if (reads_dwarf &&
        dwfl_module_getsym_info(symbolizer->module, 0, &(GElf_Sym){ 0 }, &(GElf_Addr){ 0 }, NULL, &with_symbols, NULL))
        symbolizer->inflated = sea_inflate_debug_sections(with_symbols);
    Dwarf *dwarf = reads_dwarf ? dwfl_module_getdwarf(symbolizer->module, &debug_bias) : NULL;
    if (dwarf) {
        symbolizer->debug_info = sea_debug_info_new(dwarf);
        symbolizer->debug_bias = debug_bias - bias;
    }
    return symbolizer;
}

void sea_symbolizer_close(struct sea_symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    sea_free_texts(symbolizer->demangled);
    sea_debug_info_free(symbolizer->debug_info);
    arrfree(symbolizer->symbols);
    dwfl_end(symbolizer->session);
    sea_free_texts(symbolizer->inflated);
    free(symbolizer);
}

/* A stripped file still says where each function starts, for exceptions. Returns 0 if it does not. */
static uint64_t start_by_frame_index(const struct sea_symbolizer *symbolizer, uint64_t address)
{
    const struct frame_index *index = symbolizer->frame_index;
    int64_t wanted = (int64_t)(address - symbolizer->frame_index_address);
    size_t low = index ? SEA_COUNT_FIRST_UNTIL(index->table, index->count, start, wanted) : 0;
    return low ? symbolizer->frame_index_address + (uint64_t)(int64_t)index->table[low - 1].start : 0;
}

/* Also drops a symbol's version, as in memcpy@@GLIBC_2.14. */
static const char *demangle(struct sea_symbolizer *symbolizer, const char *name)
{
    const char *version = name ? strchr(name, '@') : NULL;
    if (version) {
        arrput(symbolizer->demangled, sea_asprintf("%.*s", (int)(version - name), name));
        name = arrlast(symbolizer->demangled);
    }
    char *readable = name && name[0] == '_' ? cplus_demangle(name, DMGL_AUTO | DMGL_PARAMS | DMGL_ANSI) : NULL;
    if (readable)
        arrput(symbolizer->demangled, readable);
    return readable ? readable : name;
}

void sea_symbolizer_describe(struct sea_symbolizer *symbolizer, uint64_t offset, struct sea_code_description *out)
{
    out->function_offset = offset;
    out->count = 1;
    out->places[0] = (struct sea_source_place){ 0 };
    uint64_t address;
    if (!sea_elf_address_of(symbolizer->elf, offset, &address))
        return;
    if (symbolizer->debug_info)
        out->count = sea_debug_info_describe(symbolizer->debug_info, address - symbolizer->debug_bias, out->places);

    uint64_t start = start_by_frame_index(symbolizer, address);
    const struct sea_address_range *symbol = sea_ranges_find(symbolizer->symbols, address);
    if (!symbol && start && (symbol = sea_ranges_find(symbolizer->symbols, start)) && symbol->end != start + 1)
        symbol = NULL; /* only a symbol with no size takes its extent from the index */
    if (symbol) {
        start = symbol->start;
        out->places[out->count - 1].function = (const char *)(uintptr_t)symbol->value;
    }
    if (start && address - start <= offset)
        out->function_offset = offset - (address - start);

    while (arrlen(symbolizer->demangled))
        free(arrpop(symbolizer->demangled));
    for (size_t i = 0; i < out->count; i++)
        out->places[i].function = demangle(symbolizer, out->places[i].function);
}
