#include "daemon/symbols/linux/code_private.h"

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/os.h"
#include "daemon/os/os.h"
#include "daemon/symbols/by_offset.h"
#include "formats/elf/description.h"

#include <inttypes.h>
#include <utlist.h>

/* A large program has hundreds of thousands, so each is no more than a value in its file's map. */
union address {
    struct {
        uint32_t first; /* the symbol if there is one, or else where they are in the file's `frames` */
        uint8_t count;  /* before the answer, 1 if a provisional symbol has been given out */
        bool is_named, is_used;
        bool exists; /* as no value may be 0 */
    };
    uint64_t value;
};

static const uint32_t *symbols_of(const struct sea_code_file *file, const union address *address)
{
    return address->count > 1 ? &file->frames[address->first] : &address->first;
}

static void set_symbols(uint32_t **frames, union address *address, const uint32_t *symbols, size_t count)
{
    address->count = (uint8_t)count;
    address->first = count > 1 ? (uint32_t)arrlenu(*frames) : *symbols;
    if (count > 1)
        memcpy(arraddnptr(*frames, count), symbols, count * sizeof(*symbols));
}

static void forget_addresses(struct sea_code_file *file, bool all)
{
    struct sea_number_map kept = { 0 };
    uint32_t *frames = NULL;
    for (size_t at = 0; at < file->addresses.capacity; at++) {
        const struct sea_number_slot *slot = &file->addresses.slots[at];
        union address address = { .value = slot->value };
        const uint32_t *symbols = symbols_of(file, &address);
        if (!all && address.exists && (address.is_used || !address.is_named)) {
            address.is_used = false;
            set_symbols(&frames, &address, symbols, address.count);
            sea_number_map_add(&kept, slot->key, address.value);
            continue;
        }
        for (size_t i = 0; i < address.count; i++)
            sea_writer_release_symbol(file->symbols->writer, symbols[i]);
    }
    sea_number_map_clear(&file->addresses);
    arrfree(file->frames);
    file->addresses = kept;
    file->frames = frames;
}

void sea_code_file_sweep(struct sea_code_file *file)
{
    if (file)
        forget_addresses(file, false);
}

struct sea_code_file *sea_code_file_open(struct sea_symbols *symbols, int fd, const char *module, bool is_kernel)
{
    struct sea_code_file *file = SEA_NEW(struct sea_code_file);
    *file = (struct sea_code_file){ symbols, ++symbols->file_count, fd, sea_strdup(module), is_kernel };
    return file;
}

void sea_code_file_close(struct sea_code_file *file)
{
    if (!file)
        return;
    file->is_closed = true;
    if (file->waiting)
        return;
    sea_os_close(file->fd);
    forget_addresses(file, true);
    free(file->module);
    free(file);
}

int sea_code_file_fd(const struct sea_code_file *file)
{
    return file->fd;
}

void sea_code_file_leave_queue(struct sea_code_file *file)
{
    DL_DELETE(file->symbols->queue, file);
    arrfree(file->waiting);
    if (file->is_borrowed) {
        sea_os_close(file->fd);
        file->fd = -1;
        file->symbols->open_borrowed--;
    }
    if (file->is_closed)
        sea_code_file_close(file);
}

/* Finds or adds, and marks it as used. */
static union address address_at(struct sea_code_file *file, uint64_t offset)
{
    union address address = { .value = sea_number_map_find(&file->addresses, offset) };
    if (address.is_used)
        return address;
    address.is_used = true;
    if (address.exists) {
        sea_number_map_replace(&file->addresses, offset, address.value);
        return address;
    }
    address.exists = true;
    address.is_named = file->fd < 0;
    sea_number_map_add(&file->addresses, offset, address.value);
    if (address.is_named) {
        sea_symbols_count(file->symbols, "symbol_file_unreadable");
        return address;
    }
    if (!file->waiting)
        DL_APPEND(file->symbols->queue, file);
    arrput(file->waiting, offset);
    return address;
}

bool sea_code_address_ask(struct sea_code_file *file, uint64_t offset)
{
    return address_at(file, offset).is_named;
}

/* With at least one symbol. */
static union address shown_address_at(struct sea_code_file *file, uint64_t offset)
{
    union address address = address_at(file, offset);
    if (address.count)
        return address;
    /* A kernel address is not stored, as it would give away where the kernel was loaded. */
    const struct sea_symbol kernel = { file->module, .module = file->module };
    address.count = 1;
    address.first = !file->is_kernel   ? sea_symbol_by_offset(file->symbols->writer, file->module, offset)
                    : address.is_named ? sea_symbols_intern(file->symbols, &kernel)
                                       : sea_writer_add_symbol(file->symbols->writer, &kernel);
    sea_number_map_replace(&file->addresses, offset, address.value);
    return address;
}

void sea_code_address_append(struct sea_code_file *file, uint64_t offset, uint32_t **symbols)
{
    const union address address = shown_address_at(file, offset);
    for (size_t i = 0; i < address.count; i++)
        arrput(*symbols, symbols_of(file, &address)[i]);
}

uint32_t sea_code_address_symbol(struct sea_code_file *file, uint64_t offset)
{
    return shown_address_at(file, offset).first;
}

uint32_t sea_symbols_intern(struct sea_symbols *symbols, const struct sea_symbol *symbol)
{
    return sea_writer_symbol(symbols->writer, symbol);
}

static const char *get_text(struct sea_cursor *in)
{
    const char *text = (const char *)in->at;
    return sea_get_bytes(in, strnlen(text, sea_cursor_left(in)) + 1).size > 1 ? text : NULL;
}

/* A function with no name is called by where it starts, so that its samples still add up. */
static void intern_places(struct sea_code_file *file, union address *address, struct sea_symbol *places, size_t count)
{
    uint32_t symbols[SEA_MAX_INLINE_DEPTH];
    char *unnamed = sea_asprintf("%s+0x%" PRIx64, sea_file_name(file->module), places->offset);
    for (size_t i = 0; i < count; i++) {
        places[i].name = places[i].name ? places[i].name : unnamed;
        symbols[i] = sea_symbols_intern(file->symbols, &places[i]);
    }
    free(unnamed);
    sea_writer_release_symbol(file->symbols->writer, address->first);
    set_symbols(&file->frames, address, symbols, count);
}

bool sea_code_address_name(struct sea_code_file *file, uint64_t offset, const void *answer_untrusted, size_t bytes)
{
    struct sea_cursor in = sea_cursor_of((struct sea_bytes){ answer_untrusted, bytes });
    struct sea_symbol places[SEA_MAX_INLINE_DEPTH];
    uint64_t function_offset = sea_get_u64(&in);
    size_t count = 0;
    for (; count < SEA_COUNT(places) && sea_cursor_left(&in); count++) {
        places[count] =
            (struct sea_symbol){ .module = file->module, .line = sea_get_u32(&in), .offset = function_offset };
        places[count].name = get_text(&in);
        places[count].file = get_text(&in);
    }
    if (in.is_broken || !count)
        return false;
    union address address = address_at(file, offset);
    address.is_named = true;
    if (address.first)
        sea_writer_resolve_symbol(
            file->symbols->writer, address.first,
            &(struct sea_symbol){ places[count - 1].name, places[count - 1].file, .line = places[count - 1].line });
    if (!file->is_borrowed)
        intern_places(file, &address, places, count);
    sea_number_map_replace(&file->addresses, offset, address.value);
    return true;
}

void sea_symbols_count(struct sea_symbols *symbols, const char *reason)
{
    if (symbols->given_up && reason != symbols->give_up_reason) {
        sea_writer_add_diagnostic(symbols->writer, 0, symbols->give_up_reason, symbols->given_up);
        symbols->given_up = 0;
    }
    symbols->give_up_reason = reason;
    symbols->given_up += reason != NULL;
}

void sea_code_address_give_up(struct sea_code_file *file, uint64_t offset, const char *reason)
{
    union address address = address_at(file, offset);
    address.is_named = true;
    sea_number_map_replace(&file->addresses, offset, address.value);
    sea_symbols_count(file->symbols, reason);
}
