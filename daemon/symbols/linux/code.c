#include "daemon/symbols/linux/code_private.h"

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/os.h"
#include "daemon/os/os.h"
#include "daemon/symbols/by_offset.h"
#include "formats/elf/description.h"

#include <inttypes.h>
#include <utlist.h>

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
    for (size_t i = 0; i < file->addresses.capacity; i++) {
        struct sea_code_address *address = (void *)(uintptr_t)file->addresses.slots[i].value;
        if (address)
            sea_writer_release_symbol(file->symbols->writer, address->provisional);
        free(address);
    }
    SEA_EACH(symbol, file->frames)
        sea_writer_release_symbol(file->symbols->writer, *symbol);
    sea_number_map_clear(&file->addresses);
    arrfree(file->frames);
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

struct sea_code_address *sea_code_address_of(struct sea_code_file *file, uint64_t offset)
{
    struct sea_code_address *address = (void *)(uintptr_t)sea_number_map_find(&file->addresses, offset);
    if (address)
        return address;
    address = SEA_NEW(struct sea_code_address);
    *address = (struct sea_code_address){ file, offset };
    sea_number_map_add(&file->addresses, offset, (uintptr_t)address);
    if (file->fd < 0) {
        sea_code_address_give_up(address, "symbol_file_unreadable");
        return address;
    }
    if (!file->waiting)
        DL_APPEND(file->symbols->queue, file);
    arrput(file->waiting, address);
    return address;
}

bool sea_code_address_is_named(const struct sea_code_address *address)
{
    return address->is_named;
}

void sea_code_address_append(struct sea_code_address *address, uint32_t **symbols)
{
    const struct sea_code_file *file = address->file;
    for (size_t i = 0; i < address->count; i++)
        arrput(*symbols, file->frames[address->first + i]);
    if (address->count)
        return;
    /* A kernel address is not stored, as it would give away where the kernel was loaded. */
    const struct sea_symbol kernel = { file->module, .module = file->module };
    if (!address->provisional && !file->is_kernel)
        address->provisional = sea_symbol_by_offset(file->symbols->writer, file->module, address->offset);
    else if (!address->provisional)
        address->provisional = address->is_named ? sea_symbols_intern(file->symbols, &kernel)
                                                 : sea_writer_add_symbol(file->symbols->writer, &kernel);
    arrput(*symbols, address->provisional);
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

bool sea_code_address_name(struct sea_code_address *address, const void *answer_untrusted, size_t bytes)
{
    struct sea_code_file *file = address->file;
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
    address->is_named = true;
    if (address->provisional)
        sea_writer_resolve_symbol(
            file->symbols->writer, address->provisional,
            &(struct sea_symbol){ places[count - 1].name, places[count - 1].file, .line = places[count - 1].line });
    if (file->is_borrowed)
        return true;
    /* A function with no name is called by where it starts, so that its samples still add up. */
    char *unnamed = sea_asprintf("%s+0x%" PRIx64, sea_file_name(file->module), function_offset);
    address->first = (uint32_t)arrlenu(file->frames);
    address->count = (uint32_t)count;
    for (size_t i = 0; i < count; i++) {
        places[i].name = places[i].name ? places[i].name : unnamed;
        arrput(file->frames, sea_symbols_intern(file->symbols, &places[i]));
    }
    free(unnamed);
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

void sea_code_address_give_up(struct sea_code_address *address, const char *reason)
{
    address->is_named = true;
    sea_symbols_count(address->file->symbols, reason);
}
