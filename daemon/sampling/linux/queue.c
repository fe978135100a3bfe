#include "daemon/sampling/linux/queue.h"

#include "base/memory.h"
#include "base/os.h"
#include "base/text.h"
#include "base/units.h"
#include "daemon/sampling/access/linux/files.h"
#include "daemon/sampling/access/linux/open.h"
#include "daemon/symbols/linux/code.h"
#include "daemon/symbols/symbols.h"
#include "storage/policy/policy.h"
#include "storage/write/samples.h"

#include <utlist.h>

#define KERNEL_MODULE "[kernel]"
#define PYTHON_MODULE "[python]"

enum {
    WAIT_FOR_JIT_MS = 250, /* by when a perf map has been read again, and a producer's JIT calls have been drained */
    MAX_WAIT_MS = 20000,
    HURRY_AT_BYTES = 128 << 10, /* deep stacks would pile up until the next poll */
    MAX_WAITING_BYTES = 32 << 20,
};

enum item_type { SAMPLE, END_OF_THREAD, END_OF_PROCESS, END_OF_FILE, END_OF_FUNCTION };

struct frame {
    struct sea_code_file *file; /* NULL outside files and the kernel */
    uint64_t address;           /* in that file, or else in generated code; 0 if it is in no known code */
    uint32_t symbol;            /* of a frame that has no address */
};

struct item {
    enum item_type type;
    struct sea_owner owner;
    struct sea_sampling_event event;
    struct sea_jit_names *jit;
    struct sea_code_file *file;
    uint32_t symbol;
    int64_t not_before;
    struct item *prev, *next;
    size_t named, count; /* of the frames */
    struct frame frames[];
};

struct sea_sample_queue {
    struct sea_sink *sink;
    uint32_t uid;
    struct sea_map files; /* by number */
    struct sea_code_file *kernel;
    struct item *items; /* a utlist list */
    size_t waiting_bytes;
    uint32_t *stack;
    uint32_t *functions; /* the symbols of Python's, by number */
    uint64_t stored;
    int64_t pruned_at;
    struct sea_map tracks; /* by utid */
};

struct sea_sample_queue *sea_sample_queue_new(struct sea_sink *sink, uint32_t uid)
{
    struct sea_sample_queue *queue = SEA_NEW(struct sea_sample_queue);
    queue->sink = sink;
    queue->uid = uid;
    queue->pruned_at = sink->start_ts;
    return queue;
}

static size_t bytes_of(size_t frame_count)
{
    return sizeof(struct item) + frame_count * sizeof(struct frame);
}

static struct item *enqueue(struct sea_sample_queue *queue, enum item_type type, size_t frame_count)
{
    struct item *item = sea_zalloc(bytes_of(frame_count));
    item->type = type;
    item->count = frame_count;
    queue->waiting_bytes += bytes_of(frame_count);
    DL_APPEND(queue->items, item);
    return item;
}

static struct sea_code_file *file_of(const struct sea_sample_queue *queue, uint32_t number)
{
    struct sea_code_file **place = sea_map_find(&queue->files, &number, sizeof(number));
    return place ? *place : NULL;
}

void sea_sample_queue_add_file(struct sea_sample_queue *queue, uint32_t number, int32_t pid,
                               const struct sea_sampled_file *file)
{
    static const char deleted[] = " (deleted)";
    struct sea_open_request request = {
        .kind = SEA_OPEN_MAPPED_FILE, .uid = queue->uid, .id = pid, .file = { file->start, file->end, file->inode }
    };
    char *path = request.file.path;
    snprintf(path, sizeof(request.file.path), "%s", file->path);
    if (sea_has_suffix(path, deleted))
        path[strlen(path) - strlen(deleted)] = '\0';
    int fd = strcmp(path, "[vdso]") != 0 ? sea_open(&request) : file->start >> 32 ? sea_open_vdso() : -1;
    sea_sample_queue_remove_file(queue, number);
    *(struct sea_code_file **)sea_map_add(&queue->files, &number, sizeof(number), sizeof(void *)) =
        sea_code_file_open(queue->sink->symbols, SEA_MAX(fd, -1), path, false);
}

int sea_sample_queue_file_fd(const struct sea_sample_queue *queue, uint32_t number)
{
    const struct sea_code_file *file = file_of(queue, number);
    return file ? sea_code_file_fd(file) : -1;
}

void sea_sample_queue_remove_file(struct sea_sample_queue *queue, uint32_t number)
{
    struct sea_code_file **place = sea_map_find(&queue->files, &number, sizeof(number));
    if (place) {
        enqueue(queue, END_OF_FILE, 0)->file = *place;
        sea_map_remove(&queue->files, place);
    }
}

void sea_sample_queue_remove_files(struct sea_sample_queue *queue)
{
    for (const void *place; (place = sea_map_first(&queue->files));)
        sea_sample_queue_remove_file(queue, *(const uint32_t *)sea_map_key(place));
}

static struct sea_code_file *kernel_of(struct sea_sample_queue *queue)
{
    if (!queue->kernel) {
        int fd = sea_open(&(struct sea_open_request){ .kind = SEA_OPEN_KALLSYMS, .uid = SEA_ANY_USER });
        queue->kernel = sea_code_file_open(queue->sink->symbols, SEA_MAX(fd, -1), KERNEL_MODULE, true);
    }
    return queue->kernel;
}

void sea_sample_queue_add_function(struct sea_sample_queue *queue, uint32_t number, const struct sea_symbol *symbol)
{
    while (arrlenu(queue->functions) <= number)
        arrput(queue->functions, 0);
    struct sea_symbol in_module = *symbol;
    in_module.module = PYTHON_MODULE;
    if (queue->functions[number]) /* waiting samples may have it */
        enqueue(queue, END_OF_FUNCTION, 0)->symbol = queue->functions[number];
    queue->functions[number] = sea_symbols_intern(queue->sink->symbols, &in_module);
}

static uint32_t function_of(const struct sea_sample_queue *queue, uint64_t number)
{
    uint32_t symbol = number < arrlenu(queue->functions) ? queue->functions[number] : 0;
    return symbol ? symbol
                  : sea_symbols_intern(queue->sink->symbols,
                                       &(struct sea_symbol){ PYTHON_MODULE, .module = PYTHON_MODULE });
}

void sea_sample_queue_add(struct sea_sample_queue *queue, const struct sea_owner *owner, struct sea_jit_names *jit,
                          const struct sea_sampling_event *event, const struct sea_code_frame *frames_untrusted,
                          size_t count)
{
    struct item *item = enqueue(queue, SAMPLE, count);
    item->owner = *owner;
    item->event = *event;
    item->jit = jit;
    item->named = count;
    struct sea_code_file *file = NULL;
    for (size_t i = 0; i < count; i++) {
        const struct sea_code_frame *frame = &frames_untrusted[i];
        if (!i || frame->file != frame[-1].file)
            file = frame->file == SEA_IN_KERNEL ? kernel_of(queue) : file_of(queue, frame->file);
        if (file) {
            item->frames[i] = (struct frame){ file, frame->address };
            if (!sea_code_address_ask(file, frame->address))
                item->named = SEA_MIN(item->named, i);
        } else if (frame->file == SEA_IN_PYTHON) {
            item->frames[i].symbol = function_of(queue, frame->address);
        } else if (frame->file == SEA_IN_GAP) {
            item->frames[i].symbol = sea_symbols_intern(queue->sink->symbols, &(struct sea_symbol){ "[inferred]" });
        } else if (frame->file == SEA_IN_ANONYMOUS) {
            item->frames[i].address = frame->address;
            item->not_before = event->ts + WAIT_FOR_JIT_MS * SEA_NS_PER_MS;
        }
    }
    if (item->not_before)
        sea_jit_names_update(jit, sea_now_ns());
    sea_sample_queue_store(queue, false); /* while its addresses are in the cache */
    if (queue->waiting_bytes > HURRY_AT_BYTES)
        sea_symbols_resolve(queue->sink->symbols);
}

void sea_sample_queue_end_thread(struct sea_sample_queue *queue, uint32_t utid)
{
    enqueue(queue, END_OF_THREAD, 0)->owner.utid = utid;
}

void sea_sample_queue_end_process(struct sea_sample_queue *queue, struct sea_jit_names *jit)
{
    enqueue(queue, END_OF_PROCESS, 0)->jit = jit;
}

/* The few fixed names, [inferred] too, stay held for the session. A symbol's count of holders has 64 bits. */
static void push_label(struct sea_sample_queue *queue, const char *name, const char *module)
{
    arrput(queue->stack, sea_symbols_intern(queue->sink->symbols, &(struct sea_symbol){ name, .module = module }));
}

static void store(struct sea_sample_queue *queue, const struct item *item, int64_t now)
{
    const struct sea_sampling_event *event = &item->event;
    sea_array_clear(queue->stack);
    if (item->not_before)
        sea_jit_names_update(item->jit, now);
    for (const struct frame *frame = item->frames; frame < item->frames + item->count; frame++) {
        if (frame->file)
            sea_code_address_append(frame->file, frame->address, &queue->stack);
        else if (frame->symbol)
            arrput(queue->stack, frame->symbol);
        else if (frame->address)
            arrput(queue->stack, sea_jit_names_symbol(item->jit, frame->address, event->ts));
        else
            push_label(queue, "[unknown]", NULL);
    }
    if (event->flags & SEA_SAMPLING_IS_IN_KERNEL)
        push_label(queue, KERNEL_MODULE, KERNEL_MODULE);
    else if (!item->count)
        push_label(queue, "[unsampled]", NULL);
    if (event->flags & SEA_SAMPLING_IS_CUT)
        push_label(queue, "[cut]", NULL);
    struct sea_writer *writer = queue->sink->writer;
    struct sea_track **track = sea_map_find_or_add(&queue->tracks, &item->owner.utid, sizeof(uint32_t), sizeof(*track));
    if (!*track && !(*track = sea_sample_track_open(writer, &item->owner)))
        return; /* the session is about to stop for want of tracks, and says so */
    uint32_t stack = sea_writer_sample_stack(writer, queue->stack, arrlenu(queue->stack));
    sea_track_sample(*track, &(struct sea_sample){ event->ts, (int64_t)SEA_MIN(event->value, (uint64_t)SEA_MAX_TIME),
                                                   stack, event->flags & SEA_SAMPLING_IS_BLOCKED });
    queue->stored++;
}

static void close_track(struct sea_sample_queue *queue, struct sea_track **track, int64_t ts)
{
    if (track && *track)
        sea_track_close(*track, ts);
    if (track)
        sea_map_remove(&queue->tracks, track);
}

static bool is_ready(const struct sea_sample_queue *queue, struct item *item, int64_t now)
{
    for (const struct frame *frame = item->frames + item->named;
         item->named < item->count && (!frame->file || sea_code_address_ask(frame->file, frame->address)); frame++)
        item->named++;
    return (item->named == item->count && now >= item->not_before) || queue->waiting_bytes > MAX_WAITING_BYTES ||
           now - item->event.ts > MAX_WAIT_MS * SEA_NS_PER_MS;
}

void sea_sample_queue_store(struct sea_sample_queue *queue, bool all)
{
    int64_t now = sea_now_ns();
    for (struct item *item; (item = queue->items) && (all || is_ready(queue, item, now)); free(item)) {
        switch (item->type) {
        case SAMPLE:
            store(queue, item, now);
            break;
        case END_OF_THREAD:
            close_track(queue, sea_map_find(&queue->tracks, &item->owner.utid, sizeof(uint32_t)), now);
            break;
        case END_OF_PROCESS:
            sea_jit_names_close(item->jit);
            free(item->jit);
            break;
        case END_OF_FILE:
            sea_code_file_close(item->file);
            break;
        case END_OF_FUNCTION:
            sea_writer_release_symbol(queue->sink->writer, item->symbol);
            break;
        }
        queue->waiting_bytes -= bytes_of(item->count);
        DL_DELETE(queue->items, item);
    }
}

void sea_sample_queue_prune(struct sea_sample_queue *queue, int64_t now)
{
    if (!sea_writer_has_evicted(queue->sink->writer, queue->pruned_at))
        return;
    queue->pruned_at = now;
    sea_writer_forget_sample_stacks(queue->sink->writer);
    sea_code_file_sweep(queue->kernel);
    for (struct sea_code_file **file = sea_map_first(&queue->files); file; file = sea_map_next(file))
        sea_code_file_sweep(*file);
}

uint64_t sea_sample_queue_stored(const struct sea_sample_queue *queue)
{
    return queue->stored;
}

void sea_sample_queue_free(struct sea_sample_queue *queue)
{
    sea_sample_queue_remove_files(queue);
    sea_sample_queue_store(queue, true);
    for (struct sea_track **track; (track = sea_map_first(&queue->tracks));)
        close_track(queue, track, sea_now_ns());
    sea_code_file_close(queue->kernel);
    arrfree(queue->stack);
    arrfree(queue->functions);
    free(queue);
}
