#include "formats/elf/linux/compressed.h"

#include "base/memory.h"

#include <gelf.h>
#include <libdeflate.h>
#include <stdbool.h>

enum { MAX_DEFLATE_RATIO = 1032 };

/* Those that say nothing of functions and lines. */
static bool is_needless(const char *name)
{
    static const char *const prefixes[] = { ".debug_loc", ".debug_mac", ".debug_pub", ".debug_frame" };
    for (size_t i = 0; i < SEA_COUNT(prefixes); i++)
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

static char *inflate_section(struct libdeflate_decompressor *inflater, Elf *elf, Elf_Scn *section, GElf_Shdr *header)
{
    GElf_Chdr form;
    size_t skipped = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
    Elf_Data *data = elf_getdata(section, NULL), *raw = elf_rawdata(section, NULL);
    if (!data || !raw || !gelf_getchdr(section, &form) || form.ch_type != ELFCOMPRESS_ZLIB || raw->d_size < skipped ||
        form.ch_size / MAX_DEFLATE_RATIO > raw->d_size)
        return NULL;
    char *bytes = malloc(form.ch_size);
    if (!bytes || libdeflate_zlib_decompress(inflater, (const char *)raw->d_buf + skipped, raw->d_size - skipped, bytes,
                                             form.ch_size, NULL) != LIBDEFLATE_SUCCESS) {
        free(bytes);
        return NULL;
    }
    /* Which of the two libdw reads depends on its version. */
    data->d_buf = raw->d_buf = bytes;
    data->d_size = raw->d_size = header->sh_size = form.ch_size;
    data->d_type = raw->d_type = ELF_T_BYTE;
    header->sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
    return bytes;
}

char **sea_inflate_debug_sections(Elf *elf)
{
    char **buffers = NULL;
    size_t names;
    struct libdeflate_decompressor *inflater = elf_getshdrstrndx(elf, &names) ? NULL : libdeflate_alloc_decompressor();
    for (Elf_Scn *section = NULL; inflater && (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *name = gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        if (!name || header.sh_type != SHT_PROGBITS || !(header.sh_flags & SHF_COMPRESSED))
            continue;
        if (is_needless(name))
            header.sh_type = SHT_NOBITS;
        else
            arrput(buffers, inflate_section(inflater, elf, section, &header));
        gelf_update_shdr(section, &header);
    }
    libdeflate_free_decompressor(inflater);
    return buffers;
}
