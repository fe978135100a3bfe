/* segments.h: between offsets in an ELF file and the addresses that it was linked for. */
#pragma once

#include <gelf.h>
#include <stdbool.h>
#include <stdint.h>

static inline bool sea_elf_address_of(Elf *elf, uint64_t offset, uint64_t *address)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz) {
            *address = offset - segment.p_offset + segment.p_vaddr;
            return true;
        }
    }
    return false;
}
