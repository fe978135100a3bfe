#include "formats/elf/linux/debug_info.h"

#include "base/memory.h"
#include "formats/elf/linux/ranges.h"

#include <dwarf.h>

enum { MAX_NESTING = 128 };

struct unit {
    Dwarf_Die die;
    bool is_indexed;
    struct sea_address_range *functions; /* values index `dies` */
    Dwarf_Die *dies;
};

struct sea_debug_info {
    struct unit *units;
    struct sea_address_range *ranges; /* values index `units` */
};

/* Returns whether the entry has code. The linker leaves the ranges of functions that it dropped at 0. */
static bool add_ranges(struct sea_address_range **ranges, Dwarf_Die *die, size_t value)
{
    size_t before = arrlenu(*ranges);
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        if (start && start < end)
            arrput(*ranges, ((struct sea_address_range){ start, end, value }));
    return arrlenu(*ranges) > before;
}

/* libdw finds a unit by .debug_aranges alone, which Clang does not write. */
struct sea_debug_info *sea_debug_info_new(Dwarf *dwarf)
{
    struct sea_debug_info *info = SEA_NEW(struct sea_debug_info);
    Dwarf_Die die;
    for (Dwarf_CU *unit = NULL; dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;)
        if (die.addr && add_ranges(&info->ranges, &die, arrlenu(info->units)))
            arrput(info->units, ((struct unit){ die }));
    sea_ranges_sort(info->ranges);
    return info;
}

void sea_debug_info_free(struct sea_debug_info *info)
{
    if (!info)
        return;
    SEA_EACH(unit, info->units) {
        arrfree(unit->functions);
        arrfree(unit->dies);
    }
    arrfree(info->units);
    arrfree(info->ranges);
    free(info);
}

/* A lambda's or a nested function's code lies within the entry of another function, which may have no code itself. */
static void index_functions(struct unit *unit, Dwarf_Die *parent, int nesting)
{
    Dwarf_Die die;
    for (int rc = nesting < MAX_NESTING ? dwarf_child(parent, &die) : 1; rc == 0; rc = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_subprogram && dwarf_hasattr(&die, DW_AT_declaration))
            continue;
        if (tag == DW_TAG_subprogram && add_ranges(&unit->functions, &die, arrlenu(unit->dies)))
            arrput(unit->dies, die);
        if (tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_module ||
            tag == DW_TAG_lexical_block || tag == DW_TAG_structure_type || tag == DW_TAG_class_type)
            index_functions(unit, &die, nesting + 1);
    }
}

/* Moves to the child scope that holds the address, if there is one. */
static bool descend(Dwarf_Die *scope, uint64_t address)
{
    Dwarf_Die die;
    for (int rc = dwarf_child(scope, &die); rc == 0; rc = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) && dwarf_haspc(&die, address) > 0) {
            *scope = die;
            return true;
        }
    }
    return false;
}

/* The function that holds the address, and then those inlined into it. Past the limit, the innermost is kept. */
static size_t find_functions(struct unit *unit, uint64_t address, Dwarf_Die found[SEA_MAX_INLINE_DEPTH])
{
    if (!unit->is_indexed) {
        index_functions(unit, &unit->die, 0);
        sea_ranges_sort(unit->functions);
        unit->is_indexed = true;
    }
    const struct sea_address_range *range = sea_ranges_find(unit->functions, address);
    if (!range)
        return 0;
    size_t count = 1;
    Dwarf_Die scope = found[0] = unit->dies[range->value];
    while (descend(&scope, address)) {
        if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine) {
            count += count < SEA_MAX_INLINE_DEPTH;
            found[count - 1] = scope;
        }
    }
    return count;
}

static const char *name_of(Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    const char *mangled = dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));
    return mangled && (strncmp(mangled, "_Z", 2) == 0 || strncmp(mangled, "_R", 2) == 0) ? mangled : dwarf_diename(die);
}

static struct sea_source_place call_site_of(struct unit *unit, Dwarf_Die *inlined)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file, line = 0;
    Dwarf_Files *files;
    dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line);
    bool has_file = dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) == 0 &&
                    dwarf_getsrcfiles(&unit->die, &files, NULL) == 0;
    return (struct sea_source_place){ NULL, has_file ? dwarf_filesrc(files, file, NULL, NULL) : NULL, (uint32_t)line };
}

size_t sea_debug_info_describe(struct sea_debug_info *info, uint64_t address,
                               struct sea_source_place places[SEA_MAX_INLINE_DEPTH])
{
    places[0] = (struct sea_source_place){ 0 };
    const struct sea_address_range *range = sea_ranges_find(info->ranges, address);
    if (!range)
        return 1;
    struct unit *unit = &info->units[range->value];
    Dwarf_Line *line = dwarf_getsrc_die(&unit->die, address);
    int number;
    if (line && dwarf_lineno(line, &number) == 0)
        places[0] = (struct sea_source_place){ NULL, dwarf_linesrc(line, NULL, NULL), (uint32_t)number };

    Dwarf_Die functions[SEA_MAX_INLINE_DEPTH];
    size_t count = find_functions(unit, address, functions);
    for (size_t i = 0; i < count; i++) {
        if (i)
            places[i] = call_site_of(unit, &functions[count - i]);
        places[i].function = name_of(&functions[count - 1 - i]);
    }
    return SEA_MAX(count, 1);
}
