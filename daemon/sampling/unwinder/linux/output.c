#include "daemon/sampling/unwinder/linux/output.h"

#include "base/buffer.h"
#include "base/os.h"
#include "base/units.h"
#include "daemon/helpers/linux/message.h"
#include "daemon/sampling/unwinder/linux/callers.h"
#include "daemon/sampling/unwinder/linux/python_functions.h"
#include "daemon/sampling/unwinder/python/linux/python.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

/* Waking the daemon costs as much as ten samples, so those wait for company. */
enum { FLUSH_BYTES = 128 << 10, FLUSH_EVERY_MS = 100 };
enum { NAME_BYTES = 16, READ_BYTES = 64 << 10, MAX_MAPS_BYTES = 64 << 20, NO_ANSWER = -2 };

static char *events;
static int64_t flush_at; /* 0 if an event is held that cannot wait */
static unsigned syncs;
static bool has_end;
static struct sea_map trusted, reread; /* sets of pids; `reread` is for this batch */

static void flush_events(void)
{
    sea_helper_flush(events);
    flush_at = sea_now_ns() + FLUSH_EVERY_MS * SEA_NS_PER_MS;
}

void sea_emit(enum sea_sampling_type type, struct sea_sampling_event event, const void *tail, size_t tail_bytes)
{
    sea_message_append(&events, type, &event, sizeof(event), tail, tail_bytes);
    if (type > SEA_SAMPLING_SWITCH_OUT && type != SEA_SAMPLING_PYTHON_FUNCTION)
        flush_at = 0; /* the daemon looks up a new thread or file while it is still there */
    if (arrlen(events) >= FLUSH_BYTES)
        flush_events();
}

void sea_emit_name(enum sea_sampling_type type, struct sea_sampling_event event, const char *name)
{
    char padded[NAME_BYTES] = "";
    memcpy(padded, name, strnlen(name, sizeof(padded) - 1));
    sea_emit(type, event, padded, sizeof(padded));
}

void sea_end_batch(void)
{
    if (arrlen(events) && sea_now_ns() >= flush_at)
        flush_events();
}

int sea_receive_command(void)
{
    struct sea_helper_message message;
    int fd;
    sea_helper_receive(&message, NULL, 0, &fd);
    if (message.type == SEA_UNWINDER_FILE)
        return fd;
    syncs++;
    has_end |= message.type == SEA_UNWINDER_END;
    return NO_ANSWER;
}

bool sea_has_syncs(void)
{
    return syncs > 0;
}

unsigned sea_take_syncs(bool *is_end)
{
    unsigned count = syncs;
    syncs = 0;
    *is_end = has_end;
    return count;
}

static int ask_for(enum sea_sampling_type type, struct sea_sampling_event event)
{
    sea_emit(type, event, NULL, 0);
    flush_events();
    int fd;
    while ((fd = sea_receive_command()) == NO_ANSWER)
        continue;
    return fd;
}

static void add_file(void *context, uint32_t file, int32_t pid, const struct sea_perf_mapping *mapping)
{
    (void)context;
    char *tail = NULL;
    sea_append(&tail, &(struct sea_sampled_file){ mapping->start, mapping->end, mapping->inode },
               sizeof(struct sea_sampled_file));
    sea_append(&tail, mapping->path, strlen(mapping->path) + 1);
    sea_emit(SEA_SAMPLING_ADD_FILE, (struct sea_sampling_event){ .pid = pid, .value = file }, tail, arrlenu(tail));
    arrfree(tail);
}

static int open_file(void *context, uint32_t file)
{
    (void)context;
    int fd = ask_for(SEA_SAMPLING_WANT_FILE, (struct sea_sampling_event){ .value = file });
    if (fd >= 0)
        sea_python_add_file(file, fd);
    return fd;
}

static void remove_file(void *context, uint32_t file)
{
    (void)context;
    sea_python_remove_file(file);
    sea_emit(SEA_SAMPLING_REMOVE_FILE, (struct sea_sampling_event){ .value = file }, NULL, 0);
}

void sea_read_mappings(int32_t pid)
{
    sea_map_find_or_add(&reread, &pid, sizeof(pid), 0);
    int fd = ask_for(SEA_SAMPLING_WANT_MAPS, (struct sea_sampling_event){ .pid = pid });
    char *text = NULL;
    for (ssize_t bytes = 1; fd >= 0 && bytes > 0 && arrlen(text) < MAX_MAPS_BYTES;) {
        uint8_t *room = sea_append_begin(&text, READ_BYTES);
        bytes = read(fd, room, READ_BYTES);
        sea_append_end(&text, room + SEA_MAX(bytes, 0));
    }
    if (arrlen(text)) {
        arrput(text, '\0');
        sea_processes_read_maps(&sea_sampled_processes, pid, text);
        sea_trust_mappings(pid, true);
    }
    arrfree(text);
    if (fd >= 0)
        close(fd);
}

static void find_mappings(void *context, int32_t pid)
{
    (void)context;
    if (!sea_are_mappings_trusted(pid) && !sea_map_find(&reread, &pid, sizeof(pid)))
        sea_read_mappings(pid);
}

static void note_frame(const struct sea_code_frame *frame, const struct sea_thread_state *state)
{
    sea_callers_note_frame(state);
    sea_python_note_frame(frame, state);
}

static const struct sea_process_hooks hooks = { .add_file = add_file,
                                                .open_file = open_file,
                                                .remove_file = remove_file,
                                                .find_mappings = find_mappings,
                                                .note_frame = note_frame };
struct sea_processes sea_sampled_processes = { &hooks };

static int open_memory(int32_t pid)
{
    return ask_for(SEA_SAMPLING_WANT_MEMORY, (struct sea_sampling_event){ .pid = pid });
}

static void tell_of_unknown_python(int32_t pid)
{
    sea_emit(SEA_SAMPLING_PYTHON_UNKNOWN, (struct sea_sampling_event){ .pid = pid }, NULL, 0);
}

static uint32_t name_python_function(const char *name, const char *file, uint32_t line)
{
    char *key = NULL;
    sea_append(&key, name, strlen(name) + 1);
    sea_append(&key, file, strlen(file) + 1);
    sea_append(&key, &line, sizeof(line));
    bool is_new;
    uint32_t number = sea_python_function_number(key, arrlenu(key), &is_new);
    if (is_new)
        sea_emit(SEA_SAMPLING_PYTHON_FUNCTION, (struct sea_sampling_event){ .tid = (int32_t)line, .value = number },
                 key, arrlenu(key) - sizeof(line));
    arrfree(key);
    return number;
}

size_t sea_unwind_sample(int32_t pid, int32_t tid, struct sea_thread_state *state, struct sea_code_frame *frames,
                         size_t capacity, bool *is_cut)
{
    static const struct sea_python_hooks python = { open_memory, tell_of_unknown_python, name_python_function };
    size_t count = sea_processes_unwind(&sea_sampled_processes, pid, state, frames, capacity, is_cut);
    const struct sea_code_frame *outer;
    size_t outer_count = sea_callers_take_sample(tid, frames, count, *is_cut, &outer);
    if (sea_python_splice(&python, pid, tid, frames, &count, capacity, is_cut) || !outer_count)
        return count;
    count = SEA_MIN(count, capacity - outer_count - 1);
    frames[count++] = (struct sea_code_frame){ .file = SEA_IN_GAP };
    memcpy(frames + count, outer, outer_count * sizeof(*frames));
    *is_cut = false;
    return count + outer_count;
}

void sea_forget_process(int32_t pid)
{
    sea_processes_forget(&sea_sampled_processes, pid);
    sea_python_forget(pid, 0);
}

void sea_trust_mappings(int32_t pid, bool is_trusted)
{
    void *entry = sea_map_find_or_add(&trusted, &pid, sizeof(pid), 0);
    if (!is_trusted)
        sea_map_remove(&trusted, entry);
}

bool sea_are_mappings_trusted(int32_t pid)
{
    return sea_map_find(&trusted, &pid, sizeof(pid)) != NULL;
}

void sea_trust_no_mappings(void)
{
    sea_map_clear(&trusted);
}

void sea_begin_batch(void)
{
    sea_map_clear(&reread);
    sea_python_begin_batch();
}

bool sea_is_gone(int32_t pid, int32_t tid)
{
    return (tid ? tgkill(pid, tid, 0) : kill(pid, 0)) < 0 && errno == ESRCH;
}

void sea_end_process(int32_t pid, int64_t ts)
{
    sea_forget_process(pid);
    sea_trust_mappings(pid, false);
    sea_emit(SEA_SAMPLING_PROCESS_GONE, (struct sea_sampling_event){ ts, pid }, NULL, 0);
}
