/* seatrace-symbolize OFFSET...: standard input is an ELF file. For each offset in it, in hexadecimal, prints the
 * function, the source file and the line, each followed by a zero byte and empty if it is not known. */
#include "daemon/symbols/helper/confine.h"

#include <elfutils/libdwfl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *__cxa_demangle(const char *name, char *buffer, size_t *bytes, int *status);

static bool find_address(Dwfl_Module *module, GElf_Off offset, Dwarf_Addr *address)
{
    Dwarf_Addr bias;
    Elf *elf = dwfl_module_getelf(module, &bias);
    GElf_Phdr segment;
    for (int i = 0; elf && gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz) {
            *address = offset - segment.p_offset + segment.p_vaddr + bias;
            return true;
        }
    }
    return false;
}

/* libdw finds a unit by .debug_aranges alone, which Clang does not write. */
static Dwarf_Line *find_line(Dwfl_Module *module, Dwarf_Addr address)
{
    Dwarf_Addr bias;
    Dwarf_Die *unit = dwfl_module_addrdie(module, address, &bias);
    if (unit && dwarf_haspc(unit, address - bias) > 0)
        return dwarf_getsrc_die(unit, address - bias);
    for (unit = NULL; (unit = dwfl_module_nextcu(module, unit, &bias));)
        if (dwarf_haspc(unit, address - bias) > 0)
            return dwarf_getsrc_die(unit, address - bias);
    return NULL;
}

static void describe(Dwfl_Module *module, GElf_Off offset)
{
    Dwarf_Addr address;
    const char *name = NULL, *file = NULL;
    int number = 0;
    if (module && find_address(module, offset, &address)) {
        name = dwfl_module_addrname(module, address);
        Dwarf_Line *line = find_line(module, address);
        if (line && dwarf_lineno(line, &number) == 0)
            file = dwarf_linesrc(line, NULL, NULL);
    }
    char *readable = name && strncmp(name, "_Z", 2) == 0 ? __cxa_demangle(name, NULL, NULL, NULL) : NULL;
    printf("%.8192s%c%.4096s%c%d%c", readable ? readable : name ? name : "", 0, file ? file : "", 0, number, 0);
    free(readable);
}

int main(int argc, char **argv)
{
    if (!sea_confine_self())
        return EXIT_FAILURE;
    /* Separate debug information is found by build id alone: a path within the file is the stranger's choice. */
    static const Dwfl_Callbacks callbacks = { .find_debuginfo = dwfl_build_id_find_debuginfo,
                                              .section_address = dwfl_offline_section_address };
    Dwfl *files = dwfl_begin(&callbacks);
    Dwfl_Module *module = dwfl_report_elf(files, "module", "", fileno(stdin), 0, true);
    dwfl_report_end(files, NULL, NULL);
    for (int i = 1; i < argc; i++)
        describe(module, strtoull(argv[i], NULL, 16));
    dwfl_end(files);
    return EXIT_SUCCESS;
}
