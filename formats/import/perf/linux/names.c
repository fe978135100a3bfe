/* perf.data has only addresses. They are named from this machine's files, where those are the ones that ran. */
#include "formats/import/perf/linux/data.h"

#include "base/buffer.h"
#include "base/os.h"
#include "formats/elf/linux/symbolizer.h"
#include "formats/perf/jit_map.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

enum { MAX_UNWOUND_FRAMES = 1024, MAX_JIT_MAP_BYTES = 256 << 20 };

#define KERNEL_MODULE "[kernel]"

/* A place is where the symbols of an address begin in `symbols`, in the high half, and their count. */
struct sea_perf_file {
    char *path;
    struct sea_number_map places;
    struct sea_symbolizer *symbolizer;
    bool is_opened;
};

/* A process's generated code. */
struct jit {
    struct sea_jit_map map;
    struct sea_number_map places;
};

static int open_plain(const char *path, struct stat *status)
{
    return stat(path, status) == 0 && S_ISREG(status->st_mode) ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
}

/* perf pads a shorter id with zeros. */
static bool has_build_id(int fd, const uint8_t *wanted)
{
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    const void *id;
    ssize_t bytes = elf ? dwelf_elf_gnu_build_id(elf, &id) : 0;
    bool is_same = bytes > 0 && memcmp(id, wanted, SEA_MIN((size_t)bytes, SEA_BUILD_ID_BYTES)) == 0;
    elf_end(elf);
    return is_same;
}

static bool is_this_machine(const struct sea_perf_data *data)
{
    struct utsname here;
    return uname(&here) == 0 && (!*data->release || strcmp(data->release, here.release) == 0) &&
           (!*data->buffer->clock.host || strcmp(data->buffer->clock.host, here.nodename) == 0);
}

/* By its path, or from the copies that perf keeps. Without a build id, a file that has changed since is not trusted. */
static int open_file(void *context, uint32_t number)
{
    struct sea_perf_data *data = context;
    const char *path = data->names.files[number - SEA_FIRST_FILE].path, *home = getenv("HOME");
    const uint8_t *id = sea_map_find(&data->names.build_ids, path, strlen(path));
    struct stat status;
    int fd = *path == '/' ? open_plain(path, &status) : -1;
    if (fd >= 0 &&
        (id ? has_build_id(fd, id)
            : is_this_machine(data) && (!data->names.written_at || status.st_mtime <= data->names.written_at)))
        return fd;
    if (fd >= 0)
        close(fd);
    if (!id || !home)
        return -1;
    char *copy = NULL;
    sea_append_format(&copy, "%s/.debug/.build-id/", home);
    for (size_t i = 0; i < SEA_BUILD_ID_BYTES; i++)
        sea_append_format(&copy, i ? "%02x" : "%02x/", id[i]);
    sea_append_text(&copy, *path == '/' ? "/elf" : "/vdso");
    arrput(copy, '\0');
    fd = open_plain(copy, &status);
    arrfree(copy);
    return fd;
}

static void add_file(void *context, uint32_t number, int32_t pid, const struct sea_perf_mapping *mapping)
{
    (void)number, (void)pid;
    arrput(((struct sea_perf_data *)context)->names.files, ((struct sea_perf_file){ sea_strdup(mapping->path) }));
}

void sea_perf_names_open(struct sea_perf_data *data)
{
    static const struct sea_process_hooks hooks = { add_file, open_file };
    data->names.processes = (struct sea_processes){ &hooks, data };
}

void sea_perf_names_close(struct sea_perf_data *data)
{
    struct sea_perf_names *names = &data->names;
    SEA_EACH(file, names->files) {
        sea_symbolizer_close(file->symbolizer);
        sea_number_map_clear(&file->places);
        free(file->path);
    }
    for (struct jit *jit = sea_map_first(&names->jits); jit; jit = sea_map_next(jit)) {
        sea_jit_map_release(&jit->map);
        sea_number_map_clear(&jit->places);
    }
    sea_processes_release(&names->processes);
    sea_perf_kernel_release(&names->kernel);
    sea_map_clear(&names->build_ids);
    sea_number_map_clear(&names->kernel_places);
    sea_number_map_clear(&names->unknown_places);
    sea_map_clear(&names->jits);
    arrfree(names->files);
    arrfree(names->symbols);
}

static void warn_of_unnamed(struct sea_perf_data *data, const char *what)
{
    enum { MAX_WARNINGS = 5 };
    if (data->names.unnamed_files++ < MAX_WARNINGS)
        sea_target_warn(data->buffer->target,
                        "%s: %s is missing or is not the one that ran, so its frames have no names; "
                        "import the file where it was recorded, or give the text of 'perf script'",
                        data->path, what);
}

static void describe_in_file(struct sea_perf_data *data, const struct sea_code_frame *frame,
                             struct sea_code_description *out)
{
    struct sea_perf_file *file = &data->names.files[frame->file - SEA_FIRST_FILE];
    if (!file->is_opened) {
        int fd = open_file(data, frame->file);
        bool reads_dwarf = false; /* as in perf, only copied stacks get inlined frames, which are slow to find */
        SEA_EACH(event, data->events)
            reads_dwarf |= (event->layout.sample_type & PERF_SAMPLE_STACK_USER) != 0;
        file->symbolizer = fd < 0 ? NULL : sea_symbolizer_open(fd, reads_dwarf, NULL);
        file->is_opened = true;
        if (fd < 0 && *file->path == '/')
            warn_of_unnamed(data, file->path);
    }
    if (file->symbolizer)
        sea_symbolizer_describe(file->symbolizer, frame->address, out);
}

static void describe_in_kernel(struct sea_perf_data *data, uint64_t address, struct sea_code_description *out)
{
    struct sea_perf_names *names = &data->names;
    out->function_offset = address - names->kernel.start;
    if ((names->kernel.has_tried_cache || is_this_machine(data)) &&
        sea_perf_describe_in_kernel(&names->kernel, address, out))
        return;
    if (!names->lacks_kernel)
        warn_of_unnamed(data, "the kernel's list of symbols");
    names->lacks_kernel = true;
}

static struct jit *jit_of(struct sea_perf_data *data, int32_t pid)
{
    struct jit *jit = sea_map_find(&data->names.jits, &pid, sizeof(pid));
    if (!jit) {
        jit = sea_map_add(&data->names.jits, &pid, sizeof(pid), sizeof(*jit));
        char *path = sea_asprintf("/tmp/perf-%d.map", pid);
        struct stat status;
        size_t bytes;
        char *text = is_this_machine(data) && stat(path, &status) == 0 && S_ISREG(status.st_mode)
                         ? sea_read_file(path, SEA_MIN((size_t)status.st_size, MAX_JIT_MAP_BYTES), &bytes)
                         : NULL;
        if (text)
            sea_jit_map_parse(&jit->map, text, bytes, 0);
        free(text);
        free(path);
    }
    return jit;
}

static uint64_t new_place(struct sea_perf_data *data, int32_t pid, const struct sea_code_frame *frame)
{
    struct sea_perf_names *names = &data->names;
    struct sea_code_description code = { frame->address, 1 };
    const char *module = NULL;
    if (frame->file >= SEA_FIRST_FILE) {
        module = names->files[frame->file - SEA_FIRST_FILE].path;
        describe_in_file(data, frame, &code);
    } else if (frame->file == SEA_IN_KERNEL) {
        module = KERNEL_MODULE;
        describe_in_kernel(data, frame->address, &code);
    } else if (frame->file == SEA_IN_ANONYMOUS) {
        const struct sea_jit_function *function = sea_jit_map_find(&jit_of(data, pid)->map, frame->address, INT64_MAX);
        code.places->function = function ? function->name : "[generated code]";
    }
    uint64_t place = (uint64_t)arrlenu(names->symbols) << 32 | code.count;
    for (const struct sea_source_place *each = code.places; each < code.places + code.count; each++)
        arrput(names->symbols,
               sea_buffer_code(data->buffer, (struct sea_symbol){ each->function, each->file, module, each->line,
                                                                  module ? code.function_offset : 0 }));
    return place;
}

static void push(struct sea_perf_data *data, int32_t pid, const struct sea_code_frame *frame)
{
    struct sea_perf_names *names = &data->names;
    struct sea_number_map *places = frame->file >= SEA_FIRST_FILE  ? &names->files[frame->file - SEA_FIRST_FILE].places
                                    : frame->file == SEA_IN_KERNEL ? &names->kernel_places
                                    : frame->file == SEA_IN_ANONYMOUS ? &jit_of(data, pid)->places
                                                                      : &names->unknown_places;
    uint64_t key = frame->file == SEA_IN_NOTHING ? 0 : frame->address, place = sea_number_map_find(places, key);
    if (!place)
        place = sea_number_map_add(places, key, new_place(data, pid, frame));
    for (uint32_t i = 0; i < (uint32_t)place; i++)
        sea_buffer_push_frame(data->buffer, names->symbols[(place >> 32) + i]);
}

static void push_address(struct sea_perf_data *data, int32_t pid, uint64_t address, bool is_in_kernel)
{
    struct sea_code_frame frame = { address, SEA_IN_KERNEL };
    if (!is_in_kernel)
        frame = sea_processes_locate(&data->names.processes, pid, address);
    push(data, pid, &frame);
}

uint32_t sea_perf_stack(struct sea_perf_data *data, const struct sea_perf_event *event,
                        const struct sea_perf_record *sample)
{
    struct sea_thread_state state;
    bool is_in_kernel = (sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL, is_caller = false;
    bool has_copy = event->layout.sample_type & PERF_SAMPLE_STACK_USER && data->machine &&
                    sea_perf_thread_state(&event->layout, sample, &state);
    for (const uint64_t *at = sample->sample.chain; at < sample->sample.chain + sample->sample.chain_length; at++) {
        if (*at >= PERF_CONTEXT_MAX)
            is_in_kernel = *at == PERF_CONTEXT_KERNEL;
        else if (is_in_kernel || !has_copy)
            push_address(data, sample->pid, *at - is_caller, is_in_kernel); /* a call, not what follows it */
        is_caller = *at < PERF_CONTEXT_MAX;
    }
    if (has_copy) {
        struct sea_code_frame frames[MAX_UNWOUND_FRAMES];
        bool is_cut;
        size_t count =
            sea_processes_unwind(&data->names.processes, sample->pid, &state, frames, SEA_COUNT(frames), &is_cut);
        for (size_t i = 0; i < count; i++)
            push(data, sample->pid, &frames[i]);
        if (is_cut)
            sea_buffer_push_frame(data->buffer, sea_buffer_code(data->buffer, (struct sea_symbol){ "[cut]" }));
    }
    if (!arrlen(data->buffer->symbols_of_stack))
        push_address(data, sample->pid, sample->sample.ip, is_in_kernel);
    return sea_buffer_end_frames(data->buffer, false);
}
