/* Runs seatrace-symbolize for as long as the session lasts, and gives it the waiting addresses one file at a time. */
#include "daemon/symbols/symbols.h"

#include "base/memory.h"
#include "base/units.h"
#include "daemon/symbols/by_offset.h"
#include "daemon/symbols/linux/code_private.h"
#include "daemon/symbols/linux/protocol.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_OPEN_BORROWED = 1024,
    MAX_KNOWN_BORROWED = 1024,  /* past this, the oldest file's addresses get new symbols when they are used again */
    PATIENCE_MS = 30000,        /* for one request */
    FINAL_PATIENCE_MS = 120000, /* for all that is left at the end */
    ATTEMPTS = 2,               /* the second leaves out DWARF, which is what takes long or crashes */
};

/* What a file is, whatever its name. */
struct file_id {
    uint64_t device, inode, changed_ns;
};

struct sea_symbols *sea_symbols_new(uv_loop_t *loop, struct sea_writer *writer)
{
    struct sea_symbols *symbols = SEA_NEW(struct sea_symbols);
    symbols->loop = loop;
    symbols->writer = writer;
    symbols->give_up_at_ms = UINT64_MAX;
    uv_timer_init(loop, &symbols->timer);
    symbols->timer.data = symbols;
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
    struct file_id id;
    if (fd < 0 || !identify(fd, &id)) {
        sea_symbols_count(symbols, "symbol_file_unreadable");
        return sea_symbol_by_offset(symbols->writer, module, offset);
    }
    if (sea_map_count(&symbols->borrowed_files) > MAX_KNOWN_BORROWED) {
        struct sea_code_file **oldest = sea_map_first(&symbols->borrowed_files);
        sea_code_file_close(*oldest);
        sea_map_remove(&symbols->borrowed_files, oldest);
    }
    struct sea_code_file **place = sea_map_find_or_add(&symbols->borrowed_files, &id, sizeof(id), sizeof(*place));
    struct sea_code_file *file = *place = *place ? *place : sea_code_file_open(symbols, -1, module, false);
    file->is_borrowed = true;
    if (file->fd < 0 && symbols->open_borrowed < MAX_OPEN_BORROWED && !sea_number_map_find(&file->addresses, offset)) {
        file->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
        symbols->open_borrowed += file->fd >= 0;
    }
    return sea_writer_hold_symbol(symbols->writer, sea_code_address_symbol(file, offset));
}

static void end_request(struct sea_symbols *symbols)
{
    struct sea_code_file *file = symbols->queue;
    arrdeln(file->waiting, 0, symbols->answered);
    if (!arrlen(file->waiting))
        sea_code_file_leave_queue(file);
    symbols->asked = symbols->answered = 0;
    uv_timer_stop(&symbols->timer);
    sea_symbols_resolve(symbols);
}

static bool on_answer(void *context, uint32_t type, const void *answer_untrusted, size_t bytes)
{
    struct sea_symbols *symbols = context;
    if (!symbols->asked)
        return false;
    struct sea_code_file *file = symbols->queue;
    uint64_t offset = file->waiting[symbols->answered];
    if (type == SEA_ANSWER_UNREADABLE)
        sea_code_address_give_up(file, offset, "symbol_file_unreadable");
    else if (!sea_code_address_name(file, offset, answer_untrusted, bytes))
        return false;
    else if (type == SEA_ANSWER_NO_DEBUG_SERVER || file->failures)
        sea_symbols_count(symbols, file->failures ? "symbol_lines_failed" : "symbol_debuginfod_failed");
    if (++symbols->answered == symbols->asked)
        end_request(symbols);
    return true;
}

static void on_failure(void *context)
{
    struct sea_symbols *symbols = context;
    sea_helper_stop(symbols->helper);
    symbols->helper = NULL;
    if (symbols->asked) {
        symbols->queue->failures++;
        end_request(symbols);
    }
}

static void on_timeout(uv_timer_t *timer)
{
    on_failure(timer->data);
}

static bool start_helper(struct sea_symbols *symbols)
{
    static const char *const for_debuginfod[] = { "DEBUGINFOD_",  "HOME=",        "XDG_CACHE_HOME=", "http_proxy=",
                                                  "https_proxy=", "HTTPS_PROXY=", "no_proxy=",       "NO_PROXY=" };
    struct sea_helper_options options = {
        .program = "seatrace-symbolize", .on_message = on_answer, .on_failure = on_failure, .context = symbols
    };
    for (char **variable = environ; getenv("DEBUGINFOD_URLS") && *variable; variable++)
        for (size_t i = 0; i < SEA_COUNT(for_debuginfod); i++)
            if (strncmp(*variable, for_debuginfod[i], strlen(for_debuginfod[i])) == 0)
                arrput(options.environment, *variable);
    struct sea_error error;
    if (!(symbols->helper = sea_helper_start(symbols->loop, &options, &error)))
        sea_log("%s; addresses get no names", error.text);
    arrfree(options.environment);
    return symbols->helper != NULL;
}

static void ask(struct sea_symbols *symbols, const struct sea_code_file *file)
{
    struct sea_symbol_request request;
    request.file = file->number;
    symbols->asked = SEA_MIN(arrlenu(file->waiting), SEA_ADDRESSES_PER_REQUEST);
    memcpy(request.addresses, file->waiting, symbols->asked * sizeof(*file->waiting));
    uint32_t type = file->is_kernel  ? SEA_NAME_IN_KERNEL
                    : file->failures ? SEA_NAME_WITHOUT_DWARF
                                     : SEA_NAME_WITH_DWARF;
    sea_helper_send(symbols->helper, type, &request, (1 + symbols->asked) * sizeof(uint64_t), file->fd);
    uv_timer_start(&symbols->timer, on_timeout, PATIENCE_MS, 0);
}

void sea_symbols_resolve(struct sea_symbols *symbols)
{
    for (struct sea_code_file *file; !symbols->asked && (file = symbols->queue);) {
        if (file->failures < ATTEMPTS && uv_now(symbols->loop) < symbols->give_up_at_ms &&
            (symbols->helper || start_helper(symbols))) {
            ask(symbols, file);
            break;
        }
        file->failures = ATTEMPTS;
        SEA_EACH(offset, file->waiting)
            sea_code_address_give_up(file, *offset, "symbol_helper_failed");
        sea_code_file_leave_queue(file);
    }
    sea_symbols_count(symbols, NULL);
    void (*on_idle)(void *context) = symbols->on_idle;
    if (on_idle && !symbols->queue) {
        symbols->on_idle = NULL;
        on_idle(symbols->idle_context);
    }
}

void sea_symbols_when_idle(struct sea_symbols *symbols, void (*done)(void *context), void *context)
{
    symbols->on_idle = done;
    symbols->idle_context = context;
    symbols->give_up_at_ms = SEA_MIN(symbols->give_up_at_ms, uv_now(symbols->loop) + FINAL_PATIENCE_MS);
    sea_symbols_resolve(symbols);
}

bool sea_symbols_wait(struct sea_symbols *symbols, int64_t deadline_ts)
{
    sea_symbols_resolve(symbols);
    while (symbols->asked && sea_helper_wait(symbols->helper, deadline_ts))
        continue;
    return !symbols->asked;
}

static void on_closed(uv_handle_t *timer)
{
    free(timer->data);
}

static void release(void *context)
{
    struct sea_symbols *symbols = context;
    sea_helper_stop(symbols->helper);
    for (struct sea_code_file **file = sea_map_first(&symbols->borrowed_files); file; file = sea_map_next(file))
        sea_code_file_close(*file);
    sea_map_clear(&symbols->borrowed_files);
    uv_close((uv_handle_t *)&symbols->timer, on_closed);
    symbols->on_finished(symbols->finished_context);
}

void sea_symbols_finish(struct sea_symbols *symbols, void (*done)(void *context), void *context)
{
    symbols->on_finished = done;
    symbols->finished_context = context;
    sea_symbols_when_idle(symbols, release, symbols);
}
