/* Clang's XRay. Its runtime is in the program, which does not export it, so it is found in the file's symbol table. */
#include "client/adapters/functions/frames.h"

#if defined(__x86_64__)
#include <cpuid.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum event { ENTRY, EXIT, TAIL_CALL, ENTRY_WITH_ARGUMENT };
enum { SLED_BYTES = 11, PATCHED = 1, MAX_TRAMPOLINE_WORDS = 256 };

#define RUNTIME(X) X(set_handler) X(patch) X(function_address) X(max_function_id)
static struct {
    int (*set_handler)(void (*handler)(int32_t id, enum event event));
    int (*patch)(void);
    uintptr_t (*function_address)(int32_t id);
    size_t (*max_function_id)(void);
} xray;

static const void **addresses; /* by id */
/* Which wide registers there are, and whether the processor can tell if they are in use. */
enum { YMM_IN_USE = 1 << 2, ZMM_IN_USE = 1 << 6 };
static uint32_t vectors;
static bool can_ask_for_vectors;

/* Where the function's sled has pushed its return address, which is just below the function's stack pointer. */
static uintptr_t stack_pointer_of(const void *function, const uintptr_t *frame)
{
    static _Atomic size_t distance;
    for (size_t words = 1; !distance && words < MAX_TRAMPOLINE_WORDS; words++)
        if (frame[words] - (uintptr_t)function - SLED_BYTES <= sizeof(uint32_t)) /* endbr64 may come first */
            distance = words;
    return (uintptr_t)(frame + distance);
}

__attribute__((noinline)) static void report(int32_t id, enum event event, const uintptr_t *frame)
{
    const void *address = addresses[id];
    if (event == ENTRY || event == ENTRY_WITH_ARGUMENT)
        sea_enter_function(sea_function_at(address), stack_pointer_of(address, frame), (uint32_t)id);
    else if (event == EXIT || event == TAIL_CALL)
        sea_leave_function(sea_known_function(address));
}

#define EACH_ARGUMENT(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7)
#define SAVE_256(n) "vmovdqu %%ymm" #n ", " #n "*64(%0)\n"
#define LOAD_256(n) "vmovdqu " #n "*64(%0), %%ymm" #n "\n"
#define SAVE_512(n) "vmovdqu64 %%zmm" #n ", " #n "*64(%0)\n"
#define LOAD_512(n) "vmovdqu64 " #n "*64(%0), %%zmm" #n "\n"

/* XRay keeps only 128 bits of each register that holds an argument or a result, and glibc's functions clear the rest.
 */
__attribute__((force_align_arg_pointer)) static void on_event(int32_t id, enum event event)
{
    char saved[8 * 64];
    uint32_t in_use = vectors;
    if (can_ask_for_vectors)
        __asm__ volatile("xgetbv" : "=a"(in_use) : "c"(1) : "edx");
    if (in_use & ZMM_IN_USE)
        __asm__ volatile(EACH_ARGUMENT(SAVE_512) : : "r"(saved) : "memory");
    else if (in_use & YMM_IN_USE)
        __asm__ volatile(EACH_ARGUMENT(SAVE_256) : : "r"(saved) : "memory");
    report(id, event, __builtin_dwarf_cfa());
    if (in_use & ZMM_IN_USE)
        __asm__ volatile(EACH_ARGUMENT(LOAD_512) : : "r"(saved) : "memory");
    else if (in_use & YMM_IN_USE)
        __asm__ volatile(EACH_ARGUMENT(LOAD_256) : : "r"(saved) : "memory");
}

static int find_bias(struct dl_phdr_info *program, size_t size, void *bias)
{
    (void)size;
    *(uintptr_t *)bias = program->dlpi_addr;
    return 1;
}

static bool lies_within(const Elf64_Shdr *section, size_t file_bytes)
{
    return section->sh_offset <= file_bytes && section->sh_size <= file_bytes - section->sh_offset;
}

/* "" unless it is a whole text in that table. */
static const char *text_at(const char *file, size_t bytes, const Elf64_Shdr *table, size_t offset)
{
    bool is_whole =
        lies_within(table, bytes) && offset < table->sh_size && !file[table->sh_offset + table->sh_size - 1];
    return is_whole ? file + table->sh_offset + offset : "";
}

static void find_runtime(const char *file, size_t bytes, const Elf64_Shdr *symbols, const Elf64_Shdr *names)
{
    uintptr_t bias = 0;
    dl_iterate_phdr(find_bias, &bias);
    const Elf64_Sym *first = (const void *)(file + symbols->sh_offset);
    for (const Elf64_Sym *symbol = first; symbol < first + symbols->sh_size / sizeof(*symbol); symbol++) {
        const char *name = text_at(file, bytes, names, symbol->st_name);
#define MATCH(call) \
    if (symbol->st_value && strcmp(name, "__xray_" #call) == 0) \
        xray.call = (__typeof__(xray.call))(bias + symbol->st_value);
        RUNTIME(MATCH)
    }
}

/* False unless the program was built with XRay. */
static bool read_program(const char *file, size_t bytes)
{
    const Elf64_Ehdr *header = (const void *)file;
    if (bytes < sizeof(*header) || header->e_shoff > bytes || header->e_shstrndx >= header->e_shnum ||
        header->e_shnum > (bytes - header->e_shoff) / sizeof(Elf64_Shdr))
        return false;
    const Elf64_Shdr *sections = (const void *)(file + header->e_shoff), *end = sections + header->e_shnum;
    bool has_sleds = false;
    for (const Elf64_Shdr *section = sections; section < end; section++)
        has_sleds |=
            strcmp(text_at(file, bytes, sections + header->e_shstrndx, section->sh_name), "xray_instr_map") == 0;
    for (const Elf64_Shdr *section = sections; has_sleds && section < end; section++)
        if ((section->sh_type == SHT_SYMTAB || section->sh_type == SHT_DYNSYM) && lies_within(section, bytes) &&
            section->sh_link < header->e_shnum)
            find_runtime(file, bytes, section, sections + section->sh_link);
    return has_sleds;
}

static void patch(void)
{
    unsigned features, unused;
    __builtin_cpu_init();
    vectors = __builtin_cpu_supports("avx512f") ? ZMM_IN_USE : __builtin_cpu_supports("avx") ? YMM_IN_USE : 0;
    can_ask_for_vectors =
        vectors && __get_cpuid_count(0xd, 1, &features, &unused, &unused, &unused) && (features & 1 << 2);
    size_t count = xray.max_function_id();
    if (!(addresses = calloc(count + 1, sizeof(*addresses))))
        return;
    for (size_t id = 1; id <= count; id++)
        addresses[id] = (const void *)xray.function_address((int32_t)id);
    if (!xray.set_handler(on_event) || xray.patch() != PATCHED)
        sea_adapter_say("XRay cannot change the program's code, so it is not traced; use -finstrument-functions");
}

__attribute__((constructor)) static void start(void)
{
    int saved = errno, fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
    struct stat status;
    char *file = fd >= 0 && fstat(fd, &status) == 0 ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0)
                                                    : MAP_FAILED;
    bool has_sleds = file != MAP_FAILED && read_program(file, (size_t)status.st_size);
    if (file != MAP_FAILED)
        munmap(file, (size_t)status.st_size);
    if (fd >= 0)
        close(fd);
#define IS_FOUND(call) &&xray.call
    if (has_sleds RUNTIME(IS_FOUND))
        patch();
    else if (has_sleds)
        sea_adapter_say(
            "XRay's runtime has no symbols, so it is not traced; link with -fxray-instrument, and do not strip");
    errno = saved;
}
#endif
