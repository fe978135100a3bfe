/* seatrace-select FILE: applies --include and --exclude to the functions of an ELF file, by the names that sessions
 * give them. Prints 64-bit words: whether a function with no symbol passes, and then the sorted addresses of those that
 * do otherwise. */
#include "base/memory.h"
#include "client/adapters/common/filter.h"
#include "formats/elf/linux/symbolizer.h"

#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>

static int compare(const void *left, const void *right)
{
    return (*(const uint64_t *)left > *(const uint64_t *)right) - (*(const uint64_t *)left < *(const uint64_t *)right);
}

static bool passes(Elf *elf, struct sea_symbolizer *symbolizer, const GElf_Sym *symbol, const char *module)
{
    GElf_Shdr section = { 0 };
    gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &section);
    struct sea_code_description code;
    sea_symbolizer_describe(symbolizer, symbol->st_value - section.sh_addr + section.sh_offset, &code);
    return sea_call_filter_passes(code.places[code.count - 1].function, code.places[code.count - 1].file, module);
}

int main(int argc, char **argv)
{
    elf_version(EV_CURRENT);
    int fd = argc == 2 ? open(argv[1], O_RDONLY | O_CLOEXEC) : -1;
    Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ_MMAP, NULL);
    struct sea_symbolizer *symbolizer =
        elf ? sea_symbolizer_open(open(argv[1], O_RDONLY | O_CLOEXEC), true, NULL) : NULL;
    if (!symbolizer)
        return EXIT_FAILURE;
    sea_call_filter_set_up();
    uint64_t *words = NULL;
    arrput(words, sea_call_filter_passes(NULL, NULL, argv[1]));
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
        Elf_Data *symbols =
            header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM ? elf_getdata(section, NULL) : NULL;
        GElf_Sym symbol;
        for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++)
            if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF &&
                passes(elf, symbolizer, &symbol, argv[1]) != words[0])
                arrput(words, symbol.st_value);
    }
    qsort(words + 1, arrlenu(words) - 1, sizeof(*words), compare);
    bool is_written = fwrite(words, sizeof(*words), arrlenu(words), stdout) == arrlenu(words) && fflush(stdout) == 0;
    arrfree(words);
    sea_symbolizer_close(symbolizer);
    elf_end(elf);
    return is_written ? EXIT_SUCCESS : EXIT_FAILURE;
}
