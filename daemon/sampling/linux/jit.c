#include "daemon/sampling/linux/jit.h"

#include "base/memory.h"
#include "base/os.h"
#include "base/units.h"
#include "daemon/sampling/access/linux/open.h"
#include "daemon/symbols/linux/code.h"

#include <sys/stat.h>
#include <unistd.h>

#define MODULE "[jit]"

enum { READ_EVERY_MS = 100, CHUNK_BYTES = 64 << 10, CHUNKS_PER_READ = 64, CHUNKS_AT_END = 1024, MAX_UNNAMED = 1 << 16 };

struct unnamed {
    uint32_t symbol;
    int64_t first_ts;
};

static void open_map(struct sea_jit_names *names)
{
    struct sea_open_request request = {
        .kind = SEA_OPEN_PERF_MAP, .uid = names->asker, .id = names->pid, .perf_map = { names->own_pid, names->uid }
    };
    struct stat status;
    int fd = sea_open(&request);
    if (fd >= 0 && fstat(fd, &status) == 0 && status.st_mtime >= names->born_wall_ns / SEA_NS_PER_SECOND - 1)
        names->fd = fd;
    else if (fd >= 0)
        close(fd);
}

/* The map has no times, so a new line counts from the read before. */
static void read_map(struct sea_jit_names *names, int64_t now, int chunks)
{
    if (!names->fd)
        open_map(names);
    char text[CHUNK_BYTES];
    for (ssize_t bytes; names->fd && chunks-- && (bytes = pread(names->fd, text, sizeof(text), names->offset)) > 0;) {
        size_t used = sea_jit_map_parse(&names->map, text, (size_t)bytes, names->read_at);
        if (!used && bytes < CHUNK_BYTES) /* a line is being written */
            break;
        names->offset += used ? (off_t)used : bytes;
    }
    names->read_at = now;
}

void sea_jit_names_update(struct sea_jit_names *names, int64_t now)
{
    if (now - names->read_at >= READ_EVERY_MS * SEA_NS_PER_MS)
        read_map(names, now, CHUNKS_PER_READ);
}

uint32_t sea_jit_names_symbol(struct sea_jit_names *names, uint64_t address, int64_t ts)
{
    struct sea_symbols *symbols = names->sink->symbols;
    struct sea_jit_function *function = sea_jit_map_find(&names->map, address, ts);
    if (function && !function->symbol)
        function->symbol =
            sea_symbols_intern(symbols, &(struct sea_symbol){ function->name, function->file,
                                                              function->module ? function->module : MODULE });
    if (function)
        return function->symbol;
    struct unnamed *unnamed = sea_map_find(&names->unnamed, &address, sizeof(address));
    if (unnamed)
        return unnamed->symbol;
    struct sea_symbol symbol = { MODULE, .module = MODULE };
    if (sea_map_count(&names->unnamed) == MAX_UNNAMED) {
        names->given_up++;
        return sea_symbols_intern(symbols, &symbol);
    }
    symbol.offset = address;
    unnamed = sea_map_add(&names->unnamed, &address, sizeof(address), sizeof(*unnamed));
    *unnamed = (struct unnamed){ sea_writer_add_symbol(names->sink->writer, &symbol), ts };
    return unnamed->symbol;
}

void sea_jit_names_close(struct sea_jit_names *names)
{
    struct sea_writer *writer = names->sink->writer;
    if (sea_map_count(&names->unnamed))
        read_map(names, sea_now_ns(), CHUNKS_AT_END);
    for (const struct unnamed *each = sea_map_first(&names->unnamed); each; each = sea_map_next(each)) {
        const struct sea_jit_function *function =
            sea_jit_map_find(&names->map, *(const uint64_t *)sea_map_key(each), each->first_ts);
        if (function)
            sea_writer_resolve_symbol(writer, each->symbol, &(struct sea_symbol){ function->name, function->file });
        names->given_up += !function;
        sea_writer_release_symbol(writer, each->symbol);
    }
    SEA_EACH(function, names->map.functions)
        sea_writer_release_symbol(writer, function->symbol);
    if (names->given_up)
        sea_writer_add_diagnostic(writer, 0, "symbol_jit_unnamed", names->given_up);
    if (names->fd)
        close(names->fd);
    sea_map_clear(&names->unnamed);
    sea_jit_map_release(&names->map);
}
