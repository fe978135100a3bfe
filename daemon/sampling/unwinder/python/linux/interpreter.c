#include "daemon/sampling/unwinder/python/linux/interpreter.h"

#include "base/binary_search.h"
#include "base/memory.h"
#include "base/units.h"

#include <gelf.h>
#include <unistd.h>

enum {
    PAGE_BYTES = 4096,
    CACHED_PAGES = 64,
    MAX_FRAMES = 4096,
    MAX_CODES = 1 << 17,
    MAX_CODE_BYTES = 16 << 20,
    SEARCHED_BYTES = 16 << 10,
    MAX_TEXT_CHARACTERS = 1024,
    RECHECK_MS = 100,
    OWNED_BY_LOOP = 3, /* and above: an entry frame, which lies on the native stack */
};

/* Offsets that all the versions share, on a 64-bit machine. */
enum {
    OBJECT_TYPE = 8,
    OBJECT_SIZE = 16,
    TYPE_NAME = 24,
    TEXT_STATE = 32,
    CODE_FILE = 112,
    CODE_NAME = 128,
    CFRAME_PREVIOUS_3_11 = 16
};

struct sea_python_layout {
    uint8_t minor;
    uint8_t thread_frame;                           /* up to 3.12 it points to a struct on the native stack, */
    int8_t cframe_frame;                            /* which has the frame here; later this is -1 */
    uint8_t frame_code, frame_previous, frame_mark; /* the last is `is_entry` in 3.11, and then `owner` */
    uint8_t code_line, code_instructions;
    uint8_t ascii_characters, other_characters;
};

static const struct sea_python_layout layouts[] = {
    { 11, 56, 8, 32, 48, 68, 72, 184, 48, 72 },
    { 12, 56, 0, 0, 8, 70, 68, 192, 40, 56 },
    { 13, 72, -1, 0, 8, 70, 68, 200, 40, 56 },
    { 14, 72, -1, 0, 8, 74, 68, 208, 40, 56 },
};

static uint64_t offset_of(Elf *elf, const GElf_Sym *symbol)
{
    GElf_Shdr section = { 0 };
    gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &section);
    return symbol->st_value - section.sh_addr + section.sh_offset;
}

static void inspect_symbols(Elf *elf, int fd, uint32_t table_type, struct sea_interpreter *out)
{
    GElf_Shdr header;
    GElf_Sym symbol;
    bool is_free_threaded = false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
        Elf_Data *symbols = header.sh_type == table_type ? elf_getdata(section, NULL) : NULL;
        for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++) {
            const char *name = symbol.st_shndx ? elf_strptr(elf, header.sh_link, symbol.st_name) : NULL;
            uint8_t version[4]; /* the release level, micro, minor and major */
            if (!name)
                continue;
            bool is_cold = strcmp(name, "_PyEval_EvalFrameDefault.cold") == 0;
            is_free_threaded |= strcmp(name, "_Py_MergeZeroLocalRefcount") == 0;
            if (is_cold || strcmp(name, "_PyEval_EvalFrameDefault") == 0) {
                out->loop[is_cold].start = offset_of(elf, &symbol);
                out->loop[is_cold].end = out->loop[is_cold].start + symbol.st_size;
            } else if (strcmp(name, "Py_Version") == 0 &&
                       pread(fd, version, sizeof(version), (off_t)offset_of(elf, &symbol)) == sizeof(version)) {
                size_t row = (size_t)version[2] - layouts->minor;
                out->layout = version[3] == 3 && row < SEA_COUNT(layouts) ? &layouts[row] : NULL;
            }
        }
    }
    if (is_free_threaded || gelf_getclass(elf) != ELFCLASS64)
        out->layout = NULL;
}

bool sea_interpreter_inspect(int fd, struct sea_interpreter *out)
{
    *out = (struct sea_interpreter){ 0 };
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    inspect_symbols(elf, fd, SHT_DYNSYM, out);
    if (out->layout)
        inspect_symbols(elf, fd, SHT_SYMTAB, out);
    elf_end(elf);
    return out->loop[0].end;
}

static struct page {
    const struct sea_python_memory *memory;
    uint64_t address;
    bool is_readable;
    uint8_t bytes[PAGE_BYTES];
} pages[CACHED_PAGES];
static int64_t read_at;
static uint64_t numbering; /* of functions */

void sea_python_forget_pages(int64_t now)
{
    read_at = now;
    for (size_t i = 0; i < CACHED_PAGES; i++)
        pages[i].memory = NULL;
}

void sea_python_forget_functions(void)
{
    numbering++;
}

void sea_python_memory_release(struct sea_python_memory *memory)
{
    sea_python_forget_pages(read_at);
    arrfree(memory->codes);
    if (memory->fd >= 0)
        close(memory->fd);
}

static bool read_bytes(const struct sea_python_memory *memory, uint64_t address, void *out, size_t bytes)
{
    for (size_t done = 0, part; done < bytes; done += part) {
        uint64_t at = (address + done) % PAGE_BYTES, start = address + done - at;
        struct page *page = &pages[start / PAGE_BYTES % CACHED_PAGES];
        if (page->memory != memory || page->address != start)
            page->is_readable = start && pread(memory->fd, page->bytes, PAGE_BYTES, (off_t)start) == PAGE_BYTES;
        page->memory = memory;
        page->address = start;
        if (!page->is_readable)
            return false;
        part = SEA_MIN(bytes - done, PAGE_BYTES - at);
        memcpy((char *)out + done, page->bytes + at, part);
    }
    return true;
}

/* 0 if it cannot be read. */
static uint64_t word_at(const struct sea_python_memory *memory, uint64_t address)
{
    uint64_t word;
    return read_bytes(memory, address, &word, sizeof(word)) ? word : 0;
}

static void append_utf8(char **text, uint32_t character)
{
    int following = character < 0x80 ? 0 : character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
    if (character - 0xdc80 < 0x80) { /* how Python holds a byte of a path that is not UTF-8 */
        arrput(*text, (char)character);
        return;
    }
    arrput(*text, (char)(following ? 0xff80U >> following | character >> 6 * following : character));
    while (following--)
        arrput(*text, (char)(0x80 | (character >> 6 * following & 0x3f)));
}

/* An stb_ds array that ends with a zero, or NULL. */
static char *text_at(const struct sea_python_memory *memory, uint64_t object)
{
    enum { IS_COMPACT = 1 << 5, IS_ASCII = 1 << 6 };
    uint64_t state = word_at(memory, object + TEXT_STATE), width = state >> 2 & 7;
    uint64_t length = SEA_MIN(word_at(memory, object + OBJECT_SIZE), (uint64_t)MAX_TEXT_CHARACTERS);
    uint64_t first = object + (state & IS_ASCII ? memory->layout->ascii_characters : memory->layout->other_characters);
    uint8_t characters[4 * MAX_TEXT_CHARACTERS];
    if (!(state & IS_COMPACT) || (width != 1 && width != 2 && width != 4) ||
        !read_bytes(memory, first, characters, length * width))
        return NULL;
    char *text = NULL;
    for (uint64_t i = 0; i < length; i++) {
        uint32_t character = 0;
        append_utf8(&text, *(uint32_t *)memcpy(&character, characters + i * width, width));
    }
    arrput(text, '\0');
    return text;
}

static bool is_code(struct sea_python_memory *memory, uint64_t object)
{
    uint64_t type = word_at(memory, object + OBJECT_TYPE);
    char name[sizeof("code")];
    if (!memory->code_type && type && read_bytes(memory, word_at(memory, type + TYPE_NAME), name, sizeof(name)) &&
        memcmp(name, "code", sizeof(name)) == 0)
        memory->code_type = type;
    return type && type == memory->code_type;
}

/* All but its function. */
static bool read_code(struct sea_python_memory *memory, uint64_t address, struct sea_python_code *code)
{
    uint64_t first = address + memory->layout->code_instructions, count = word_at(memory, address + OBJECT_SIZE);
    *code = (struct sea_python_code){ address, first, first + 2 * count, .checked_at = read_at,
                                      .identity = { word_at(memory, address + CODE_NAME),
                                                    word_at(memory, address + CODE_FILE),
                                                    (uint32_t)word_at(memory, address + memory->layout->code_line) } };
    return is_code(memory, address) && count < MAX_CODE_BYTES / 2;
}

static bool name_code(const struct sea_python_memory *memory, struct sea_python_code *code)
{
    char *name = text_at(memory, code->identity[0]), *file = text_at(memory, code->identity[1]);
    code->function = name && file ? memory->name(name, file, (uint32_t)code->identity[2]) : 0;
    code->is_transient = name && strcmp(name, "<module>") == 0;
    arrfree(name);
    arrfree(file);
    return code->function;
}

/* The index of the first that ends after the address. */
static size_t search(const struct sea_python_code *codes, uint64_t address)
{
    return SEA_COUNT_UNTIL(codes, end, address);
}

const struct sea_python_code *sea_python_code_at(struct sea_python_memory *memory, uint64_t address)
{
    if (arrlen(memory->codes) == MAX_CODES || memory->numbering != numbering)
        arrfree(memory->codes);
    memory->numbering = numbering;
    size_t at = search(memory->codes, address), last = at;
    struct sea_python_code *known = at < arrlenu(memory->codes) && memory->codes[at].address == address
                                        ? &memory->codes[at]
                                        : NULL,
                           code;
    if (known && read_at - known->checked_at <= (known->is_transient ? 0 : RECHECK_MS * SEA_NS_PER_MS))
        return known;
    /* The process may have ended since its last samples were taken. */
    if (known && !word_at(memory, address + OBJECT_TYPE))
        return known;
    bool is_valid = read_code(memory, address, &code);
    if (is_valid && known && known->end == code.end &&
        memcmp(known->identity, code.identity, sizeof(code.identity)) == 0) {
        known->checked_at = read_at;
        return known;
    }
    if (!is_valid || !name_code(memory, &code)) {
        if (known)
            arrdel(memory->codes, at);
        return NULL;
    }
    while (last < arrlenu(memory->codes) && memory->codes[last].address < code.end)
        last++;
    if (last > at)
        arrdeln(memory->codes, at, last - at);
    arrput(memory->codes, code);
    memmove(memory->codes + at + 1, memory->codes + at, (arrlenu(memory->codes) - 1 - at) * sizeof(code));
    memory->codes[at] = code;
    return &memory->codes[at];
}

static const struct sea_python_code *if_around(const struct sea_python_code *code, uint64_t instruction)
{
    return code && instruction >= code->first_instruction && instruction <= code->end ? code : NULL;
}

const struct sea_python_code *sea_python_code_around(struct sea_python_memory *memory, uint64_t instruction,
                                                     bool searches)
{
    size_t at = search(memory->codes, instruction - 1); /* it is the next instruction, so perhaps the end */
    const struct sea_python_code *code =
        at < arrlenu(memory->codes) ? if_around(&memory->codes[at], instruction) : NULL;
    if (code && (code = if_around(sea_python_code_at(memory, code->address), instruction)))
        return code;
    uint64_t object = (instruction - memory->layout->code_instructions) / 8 * 8, type = 0;
    for (size_t bytes = 0; searches && memory->code_type && bytes < SEARCHED_BYTES; bytes += 8) {
        if (!read_bytes(memory, object - bytes + OBJECT_TYPE, &type, sizeof(type)))
            break;
        if (type == memory->code_type)
            return if_around(sea_python_code_at(memory, object - bytes), instruction);
    }
    return NULL;
}

void sea_python_read_frames(struct sea_python_memory *memory, uint64_t thread_state, struct sea_python_frame **frames)
{
    enum { REFERENCE_TAGS = 3 };
    const struct sea_python_layout *layout = memory->layout;
    uint64_t cframe = word_at(memory, thread_state + layout->thread_frame);
    uint64_t address =
        layout->cframe_frame < 0 || !cframe ? cframe : word_at(memory, cframe + (uint64_t)layout->cframe_frame);
    sea_array_clear(*frames);
    for (size_t steps = 0; address && steps < MAX_FRAMES; steps++) {
        uint8_t mark = (uint8_t)word_at(memory, address + layout->frame_mark);
        uint64_t code = word_at(memory, address + layout->frame_code) & ~(uint64_t)REFERENCE_TAGS;
        if (layout->minor > 11 && mark >= OWNED_BY_LOOP) {
            if (arrlen(*frames) && !arrlast(*frames).entry)
                arrlast(*frames).entry = address;
        } else if (!sea_python_code_at(memory, code)) {
            sea_array_clear(*frames);
            return;
        } else {
            bool is_entry = layout->minor == 11 && mark;
            arrput(*frames, ((struct sea_python_frame){ address, code, is_entry ? cframe : 0 }));
            cframe = is_entry ? word_at(memory, cframe + CFRAME_PREVIOUS_3_11) : cframe;
        }
        address = word_at(memory, address + layout->frame_previous);
    }
}
