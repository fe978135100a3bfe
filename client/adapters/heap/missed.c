/* The allocations that go past this adapter. An allocator's own calls are not wrapped, as programs look for those
 * symbols to learn which allocator they have. */
#include "client/adapters/heap/heap.h"

#include <dlfcn.h>
#include <link.h>

static const char *const own_calls[] = { "mallocx",   "je_malloc", "je_mallocx", "tc_malloc",        "tc_new",
                                         "mi_malloc", "mi_zalloc", "mi_new",     "mi_malloc_aligned" };

/* The loader has made these addresses absolute, except where the dynamic section is read-only. */
static const void *address_in(const struct dl_phdr_info *module, const ElfW(Dyn) * entry)
{
    return (const void *)(entry->d_un.d_ptr + (entry->d_un.d_ptr < module->dlpi_addr ? module->dlpi_addr : 0));
}

static const char *imported_call(const struct dl_phdr_info *module, const ElfW(Dyn) * entry)
{
    const ElfW(Sym) *symbols = NULL;
    const char *names = NULL;
    const uint32_t *hashes = NULL;
    for (; entry->d_tag != DT_NULL; entry++) {
        symbols = entry->d_tag == DT_SYMTAB ? address_in(module, entry) : symbols;
        names = entry->d_tag == DT_STRTAB ? address_in(module, entry) : names;
        hashes = entry->d_tag == DT_GNU_HASH ? address_in(module, entry) : hashes;
    }
    /* Imports come before the first symbol that is hashed. */
    for (uint32_t i = 0; symbols && names && hashes && i < hashes[1]; i++)
        for (size_t call = 0; call < sizeof(own_calls) / sizeof(*own_calls); call++)
            if (symbols[i].st_shndx == SHN_UNDEF && strcmp(names + symbols[i].st_name, own_calls[call]) == 0)
                return dlsym(RTLD_DEFAULT, own_calls[call]) ? own_calls[call] : NULL;
    return NULL;
}

static int check_module(struct dl_phdr_info *module, size_t size, void *found)
{
    (void)size;
    for (const ElfW(Phdr) *header = module->dlpi_phdr; header < module->dlpi_phdr + module->dlpi_phnum; header++)
        if (header->p_type == PT_DYNAMIC)
            *(const char **)found = imported_call(module, (const void *)(module->dlpi_addr + header->p_vaddr));
    return *(const char **)found != NULL;
}

void sea_heap_tell_of_missed(void)
{
    Dl_info ours, first;
    const ElfW(Sym) *symbol = NULL;
    const char *call = NULL;
    /* A program that only takes malloc's address has an undefined symbol there. */
    if (dladdr(own_calls, &ours) && dladdr1(dlsym(RTLD_DEFAULT, "malloc"), &first, (void **)&symbol, RTLD_DL_SYMENT) &&
        first.dli_fbase != ours.dli_fbase && symbol && symbol->st_shndx != SHN_UNDEF)
        sea_adapter_say("--heap misses the malloc() that is built into %s; link the allocator as a shared library",
                        first.dli_fname);
    else if (dl_iterate_phdr(check_module, &call))
        sea_adapter_say("--heap misses %s() and the allocator's other calls of its own; it sees malloc() and new",
                        call);
    dlerror();
}
