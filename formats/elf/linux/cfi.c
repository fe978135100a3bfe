#include "formats/elf/linux/cfi.h"

#include "base/map.h"
#include "base/memory.h"
#include "base/number_map.h"
#include "formats/elf/linux/segments.h"
#include "formats/elf/linux/thread_state.h"

#include <dwarf.h>
#include <unistd.h>

enum {
    MAX_OFFSETS = 3 << 16, /* 4 MiB; a cache that would outgrow it starts again */
    ENTRY_CODE_BYTES = 64,
    /* libdw inflates every debug section to get at .debug_frame, and samples would be lost meanwhile. */
    MAX_FILE_BYTES_FOR_DEBUG_FRAME = 16 << 20,
};

struct sea_cfi {
    int fd;
    Elf *elf;
    GElf_Ehdr header;
    const char *image;
    size_t image_bytes;
    Dwarf_CFI *eh_frame;
    Dwarf *dwarf;
    bool has_tried_dwarf;
    struct sea_number_map rule_at; /* by offset */
    struct sea_map rules;          /* a set, as most offsets share a few hundred */
};

struct sea_cfi *sea_cfi_open(int fd)
{
    elf_version(EV_CURRENT);
    struct sea_cfi *cfi = SEA_NEW(struct sea_cfi);
    cfi->fd = fd;
    cfi->elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    if (!gelf_getehdr(cfi->elf, &cfi->header)) {
        sea_cfi_close(cfi);
        return NULL;
    }
    cfi->image = elf_rawfile(cfi->elf, &cfi->image_bytes);
    cfi->eh_frame = dwarf_getcfi_elf(cfi->elf);
    return cfi;
}

static void forget_rules(struct sea_cfi *cfi)
{
    for (struct sea_rule *rule = sea_map_first(&cfi->rules); rule; rule = sea_map_next(rule))
        if (rule->kind == SEA_RULE_GENERAL)
            free(rule->frame);
    sea_map_clear(&cfi->rules);
    sea_number_map_clear(&cfi->rule_at);
}

void sea_cfi_close(struct sea_cfi *cfi)
{
    if (!cfi)
        return;
    forget_rules(cfi);
    dwarf_cfi_end(cfi->eh_frame);
    dwarf_end(cfi->dwarf);
    elf_end(cfi->elf);
    close(cfi->fd);
    free(cfi);
}

static Dwarf_Frame *find_frame(struct sea_cfi *cfi, uint64_t address)
{
    Dwarf_Frame *frame;
    if (dwarf_cfi_addrframe(cfi->eh_frame, address, &frame) == 0)
        return frame;
    if (!cfi->has_tried_dwarf && cfi->image_bytes <= MAX_FILE_BYTES_FOR_DEBUG_FRAME)
        cfi->dwarf = dwarf_begin_elf(cfi->elf, DWARF_C_READ, NULL);
    cfi->has_tried_dwarf = true;
    return dwarf_cfi_addrframe(dwarf_getcfi(cfi->dwarf), address, &frame) == 0 ? frame : NULL;
}

/* False if the frame needs more than offsets. */
static bool take_offsets(const struct sea_cfi *cfi, Dwarf_Frame *frame, struct sea_rule *rule)
{
    Dwarf_Op room[3], *ops;
    size_t count;
    if (dwarf_frame_cfa(frame, &ops, &count) < 0 || count != 1 || ops->atom != DW_OP_bregx || ops->number > 31 ||
        (int64_t)ops->number2 != (int32_t)ops->number2)
        return false;
    rule->cfa_register = (uint8_t)ops->number;
    rule->cfa_offset = (int32_t)ops->number2;
    for (uint32_t left = sea_kept_registers(cfi->header.e_machine) | 1U << rule->return_register; left;
         left &= left - 1) {
        int number = __builtin_ctz(left);
        if (dwarf_frame_register(frame, number, room, &ops, &count) < 0)
            return false;
        if (!count)
            continue;
        int64_t offset = count == 2 ? (int64_t)ops[1].number : 0;
        if (count > 2 || ops[0].atom != DW_OP_call_frame_cfa || (count == 2 && ops[1].atom != DW_OP_plus_uconst) ||
            offset != (int16_t)offset || rule->saved_count == SEA_MAX_SAVED_REGISTERS)
            return false;
        rule->saved[rule->saved_count] = (uint8_t)number;
        rule->saved_at[rule->saved_count++] = (int16_t)offset;
    }
    return true;
}

/* `mov x8, #__NR_rt_sigreturn; svc #0`, at a return address, which is one byte past the offset of its frame. */
static bool is_sigreturn(const struct sea_cfi *cfi, uint64_t offset)
{
    static const uint8_t code[] = { 0x68, 0x11, 0x80, 0xd2, 0x01, 0x00, 0x00, 0xd4 };
    offset = (offset + 1) & ~UINT64_C(3);
    return cfi->header.e_machine == EM_AARCH64 && cfi->image && offset < cfi->image_bytes &&
           cfi->image_bytes - offset >= sizeof(code) && memcmp(cfi->image + offset, code, sizeof(code)) == 0;
}

static struct sea_rule make_rule(struct sea_cfi *cfi, uint64_t offset)
{
    uint64_t address;
    if (is_sigreturn(cfi, offset))
        return (struct sea_rule){ SEA_RULE_SIGRETURN };
    if (!sea_elf_address_of(cfi->elf, offset, &address))
        return (struct sea_rule){ SEA_RULE_NONE };
    Dwarf_Frame *frame = find_frame(cfi, address);
    if (!frame) { /* the dynamic linker's entry code has none */
        bool is_entry = cfi->header.e_entry && address - cfi->header.e_entry < ENTRY_CODE_BYTES;
        return (struct sea_rule){ is_entry ? SEA_RULE_OUTERMOST : SEA_RULE_NONE };
    }
    bool is_signal;
    int return_register = dwarf_frame_info(frame, NULL, NULL, &is_signal);
    struct sea_rule rule = { SEA_RULE_OFFSETS, .return_register = (uint8_t)return_register };
    Dwarf_Op room[3], *ops;
    size_t count;
    if (return_register < 0 || return_register > 31 ||
        dwarf_frame_register(frame, return_register, room, &ops, &count) < 0)
        rule.kind = SEA_RULE_NONE;
    else if (!count && ops) /* the return address is undefined */
        rule.kind = SEA_RULE_OUTERMOST;
    else if (is_signal || !take_offsets(cfi, frame, &rule))
        return (struct sea_rule){ SEA_RULE_GENERAL, .return_register = rule.return_register, .frame = frame };
    free(frame);
    return rule;
}

const struct sea_rule *sea_cfi_rule(struct sea_cfi *cfi, uint64_t offset)
{
    struct sea_rule *rule = (struct sea_rule *)(uintptr_t)sea_number_map_find(&cfi->rule_at, offset);
    if (rule)
        return rule;
    if (cfi->rule_at.count == MAX_OFFSETS)
        forget_rules(cfi);
    const struct sea_rule made = make_rule(cfi, offset);
    rule = sea_map_find_or_add(&cfi->rules, &made, offsetof(struct sea_rule, saved_at) + sizeof(made.saved_at),
                               sizeof(made));
    *rule = made;
    sea_number_map_add(&cfi->rule_at, offset, (uintptr_t)rule);
    return rule;
}
