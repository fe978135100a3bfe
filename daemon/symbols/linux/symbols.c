#include "daemon/symbols/symbols.h"

#include "base/map.h"
#include "base/memory.h"
#include "base/os.h"
#include "base/units.h"
#include "daemon/os/os.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

enum {
    MAX_WAITING_FILES = 256,
    OFFSETS_PER_RUN = 4096,
    MAX_OUTPUT_BYTES = OFFSETS_PER_RUN * (13 << 10),
    PATIENCE_MS = 15000, /* for one run, and for all that is left at the end */
    HANDLES_PER_RUN = 3,
};

struct request {
    uint64_t offset;
    uint32_t symbol;
};

/* What a file is, whatever its name. */
struct file_id {
    uint64_t device, inode, changed_ns;
};

struct file {
    int fd;
    struct request *requests;
};

struct sea_symbols {
    uv_loop_t *loop;
    struct sea_writer *writer;
    struct sea_map known, waiting;

    uv_process_t helper;
    uv_pipe_t pipe;
    uv_timer_t timer;
    int open_handles;
    struct request *asked;
    char *output;

    void (*done)(void *context);
    void *context;
    uint64_t give_up_at_ms;
};

struct sea_symbols *sea_symbols_new(uv_loop_t *loop, struct sea_writer *writer)
{
    struct sea_symbols *symbols = SEA_NEW(struct sea_symbols);
    symbols->loop = loop;
    symbols->writer = writer;
    return symbols;
}

/* False unless it is a regular file. */
static bool identify(int fd, struct file_id *id)
{
    struct statx status;
    if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_BASIC_STATS, &status) < 0 || !S_ISREG(status.stx_mode))
        return false;
    *id = (struct file_id){ (uint64_t)status.stx_dev_major << 32 | status.stx_dev_minor, status.stx_ino,
                            (uint64_t)status.stx_ctime.tv_sec * SEA_NS_PER_SECOND + status.stx_ctime.tv_nsec };
    return true;
}

uint32_t sea_symbols_add(struct sea_symbols *symbols, int fd, const char *module, uint64_t offset)
{
    struct {
        struct file_id file;
        uint64_t offset;
    } key = { .offset = offset };
    if (fd < 0 || !identify(fd, &key.file))
        return sea_symbol_by_offset(symbols->writer, module, offset);
    uint32_t *id = sea_map_find_or_add(&symbols->known, &key, sizeof(key), sizeof(*id));
    if (*id)
        return *id;
    *id = sea_symbol_by_offset(symbols->writer, module, offset);
    struct file *file = sea_map_find(&symbols->waiting, &key.file, sizeof(key.file));
    if (!file && sea_map_count(&symbols->waiting) < MAX_WAITING_FILES) {
        file = sea_map_add(&symbols->waiting, &key.file, sizeof(key.file), sizeof(*file));
        file->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    }
    if (file)
        arrput(file->requests, ((struct request){ offset, *id }));
    return *id;
}

static void store_answers(struct sea_symbols *symbols)
{
    const char *at = symbols->output, *end = at ? at + arrlen(symbols->output) : NULL;
    SEA_EACH(request, symbols->asked) {
        const char *fields[3];
        for (size_t i = 0; i < SEA_COUNT(fields); i++) {
            const char *zero = at < end ? memchr(at, '\0', (size_t)(end - at)) : NULL;
            if (!zero)
                return;
            fields[i] = *at ? at : NULL;
            at = zero + 1;
        }
        struct sea_symbol symbol = { fields[0], fields[1],
                                     .line = fields[2] ? (uint32_t)strtoul(fields[2], NULL, 10) : 0 };
        sea_writer_resolve_symbol(symbols->writer, request->symbol, &symbol);
    }
}

static void on_closed(uv_handle_t *handle)
{
    struct sea_symbols *symbols = handle->data;
    if (--symbols->open_handles == 1)
        uv_close((uv_handle_t *)&symbols->timer, on_closed);
    if (symbols->open_handles)
        return;
    store_answers(symbols);
    arrfree(symbols->asked);
    arrfree(symbols->output);
    sea_symbols_resolve(symbols);
}

static void on_helper_exit(uv_process_t *helper, int64_t status, int signal)
{
    (void)status, (void)signal;
    uv_close((uv_handle_t *)helper, on_closed);
}

static void on_timeout(uv_timer_t *timer)
{
    struct sea_symbols *symbols = timer->data;
    if (!uv_is_closing((uv_handle_t *)&symbols->helper))
        uv_process_kill(&symbols->helper, SIGKILL);
}

static void lend_buffer(uv_handle_t *pipe, size_t bytes, uv_buf_t *buffer)
{
    struct sea_symbols *symbols = pipe->data;
    size_t used = arrlenu(symbols->output);
    arrsetcap(symbols->output, used + bytes);
    *buffer = uv_buf_init(symbols->output + used, used < MAX_OUTPUT_BYTES ? (unsigned)bytes : 0);
}

static void on_output(uv_stream_t *pipe, ssize_t bytes, const uv_buf_t *buffer)
{
    struct sea_symbols *symbols = pipe->data;
    (void)buffer;
    if (bytes < 0)
        uv_close((uv_handle_t *)pipe, on_closed);
    else
        stbds_header(symbols->output)->length += (size_t)bytes;
}

static void run_helper(struct sea_symbols *symbols, int fd)
{
    char **arguments = NULL;
    arrput(arguments, sea_installed_path(SEA_HELPER_DIR "/seatrace-symbolize"));
    SEA_EACH(request, symbols->asked)
        arrput(arguments, sea_asprintf("%" PRIx64, request->offset));
    arrput(arguments, NULL);

    uv_pipe_init(symbols->loop, &symbols->pipe, false);
    uv_timer_init(symbols->loop, &symbols->timer);
    uv_stdio_container_t streams[] = { { UV_INHERIT_FD, .data.fd = fd },
                                       { UV_CREATE_PIPE | UV_WRITABLE_PIPE,
                                         .data.stream = (uv_stream_t *)&symbols->pipe } };
    const uv_process_options_t options = {
        on_helper_exit, *arguments, arguments, (char *[]){ NULL }, .stdio_count = SEA_COUNT(streams), .stdio = streams
    };
    int rc = uv_spawn(symbols->loop, &symbols->helper, &options);
    symbols->helper.data = symbols->pipe.data = symbols->timer.data = symbols;
    symbols->open_handles = HANDLES_PER_RUN;
    if (rc < 0) {
        sea_log("cannot run %s: %s; addresses get no names", *arguments, uv_strerror(rc));
        uv_close((uv_handle_t *)&symbols->helper, on_closed);
        uv_close((uv_handle_t *)&symbols->pipe, on_closed);
    } else {
        uv_read_start((uv_stream_t *)&symbols->pipe, lend_buffer, on_output);
        uv_timer_start(&symbols->timer, on_timeout, PATIENCE_MS, 0);
    }
    sea_free_texts(arguments);
}

static void forget(struct sea_symbols *symbols, struct file *file)
{
    sea_os_close(file->fd);
    arrfree(file->requests);
    sea_map_remove(&symbols->waiting, file);
}

void sea_symbols_resolve(struct sea_symbols *symbols)
{
    if (symbols->open_handles)
        return;
    struct file *file = sea_map_first(&symbols->waiting);
    if (file && (!symbols->done || uv_now(symbols->loop) < symbols->give_up_at_ms)) {
        while (arrlen(file->requests) && arrlen(symbols->asked) < OFFSETS_PER_RUN)
            arrput(symbols->asked, arrpop(file->requests));
        run_helper(symbols, file->fd);
        if (!arrlen(file->requests))
            forget(symbols, file);
    } else if (symbols->done) {
        while ((file = sea_map_first(&symbols->waiting)))
            forget(symbols, file);
        sea_map_clear(&symbols->known);
        symbols->done(symbols->context);
        free(symbols);
    }
}

void sea_symbols_finish(struct sea_symbols *symbols, void (*done)(void *context), void *context)
{
    symbols->done = done;
    symbols->context = context;
    symbols->give_up_at_ms = uv_now(symbols->loop) + PATIENCE_MS;
    sea_symbols_resolve(symbols);
}
