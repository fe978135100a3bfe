#include "formats/perf/linux/processes.h"

#include "base/binary_search.h"
#include "base/memory.h"

struct file {
    uint32_t number;
    bool is_memfd, is_opened;
    bool is_used; /* since the last sweep */
    struct sea_cfi *cfi;
};

struct mapping {
    uint64_t start, end, offset;
    struct file *file; /* NULL for generated code */
};

/* Sorted, and none overlaps another. */
static struct mapping **mappings_of(struct sea_processes *processes, int32_t pid)
{
    if (!processes->recent || processes->recent_pid != pid)
        processes->recent = sea_map_find_or_add(&processes->by_pid, &pid, sizeof(pid), sizeof(struct mapping *));
    processes->recent_pid = pid;
    return processes->recent;
}

void sea_processes_release(struct sea_processes *processes)
{
    for (struct mapping **mappings = sea_map_first(&processes->by_pid); mappings; mappings = sea_map_next(mappings))
        arrfree(*mappings);
    for (struct file *file = sea_map_first(&processes->files); file; file = sea_map_next(file))
        sea_cfi_close(file->cfi);
    sea_map_clear(&processes->by_pid);
    sea_map_clear(&processes->files);
}

static bool is_generated(const char *path)
{
    static const char *const starts[] = { "//anon", "/dev/zero", "/anon_hugepage", "/SYSV" };
    for (size_t i = 0; i < SEA_COUNT(starts); i++)
        if (strncmp(path, starts[i], strlen(starts[i])) == 0)
            return true;
    return *path != '/' && strcmp(path, "[vdso]") != 0;
}

static struct file *file_of(struct sea_processes *processes, int32_t pid, const struct sea_perf_mapping *mapping)
{
    if (is_generated(mapping->path))
        return NULL;
    /* A 32-bit process has another vDSO. */
    const uint64_t numbers[] = { mapping->device, mapping->inode, *mapping->path == '[' && mapping->start >> 32 };
    char *key = NULL;
    sea_append(&key, numbers, sizeof(numbers));
    sea_append(&key, mapping->path, strlen(mapping->path));
    struct file *file = sea_map_find_or_add(&processes->files, key, arrlenu(key), sizeof(*file));
    arrfree(key);
    file->is_used = true;
    if (!file->number) {
        file->number = SEA_FIRST_FILE + processes->file_count++;
        file->is_memfd = strncmp(mapping->path, "/memfd:", strlen("/memfd:")) == 0;
        processes->hooks->add_file(processes->context, file->number, pid, mapping);
    }
    return file;
}

/* The index of the first mapping that ends after the address. */
static size_t search(const struct mapping *mappings, uint64_t address)
{
    return SEA_COUNT_UNTIL(mappings, end, address);
}

void sea_processes_map(struct sea_processes *processes, int32_t pid, const struct sea_perf_mapping *mapping)
{
    if (mapping->start >= mapping->end)
        return;
    struct mapping **all = mappings_of(processes, pid), pieces[3];
    size_t first = search(*all, mapping->start), last = first, count = 0, total = arrlenu(*all);
    while (last < total && (*all)[last].start < mapping->end)
        last++;
    if (first < last && (*all)[first].start < mapping->start) {
        pieces[count] = (*all)[first];
        pieces[count++].end = mapping->start;
    }
    pieces[count++] =
        (struct mapping){ mapping->start, mapping->end, mapping->offset, file_of(processes, pid, mapping) };
    if (first < last && (*all)[last - 1].end > mapping->end) {
        const struct mapping *old = &(*all)[last - 1];
        pieces[count++] =
            (struct mapping){ mapping->end, old->end, old->offset + mapping->end - old->start, old->file };
    }
    (void)arraddnptr(*all, count);
    memmove(*all + first + count, *all + last, (total - last) * sizeof(**all));
    memcpy(*all + first, pieces, count * sizeof(**all));
    arrsetlen(*all, total + count - (last - first));
}

void sea_processes_read_maps(struct sea_processes *processes, int32_t pid, char *text)
{
    struct mapping **mappings = mappings_of(processes, pid);
    sea_array_clear(*mappings);
    for (const char *line; (line = strsep(&text, "\n"));) {
        struct sea_perf_mapping mapping;
        bool is_executable;
        if (sea_parse_mapping(line, &mapping, &is_executable) && is_executable)
            sea_processes_map(processes, pid, &mapping);
    }
}

void sea_processes_fork(struct sea_processes *processes, int32_t parent, int32_t child)
{
    sea_processes_forget(processes, child);
    struct mapping *const *inherited = sea_map_find(&processes->by_pid, &parent, sizeof(parent));
    if (!inherited)
        return;
    struct mapping **own = mappings_of(processes, child);
    SEA_EACH(mapping, *inherited)
        arrput(*own, *mapping);
}

void sea_processes_forget(struct sea_processes *processes, int32_t pid)
{
    struct mapping **mappings = mappings_of(processes, pid);
    arrfree(*mappings);
    sea_map_remove(&processes->by_pid, mappings);
    processes->recent = NULL;
}

void sea_processes_sweep(struct sea_processes *processes)
{
    for (struct mapping **mappings = sea_map_first(&processes->by_pid); mappings; mappings = sea_map_next(mappings))
        SEA_EACH(mapping, *mappings)
            if (mapping->file)
                mapping->file->is_used = true;
    for (struct file *file = sea_map_first(&processes->files), *next; file; file = next) {
        next = sea_map_next(file);
        if (file->is_used) {
            file->is_used = false;
            continue;
        }
        processes->hooks->remove_file(processes->context, file->number);
        sea_cfi_close(file->cfi);
        sea_map_remove(&processes->files, file);
    }
}

struct lookup {
    struct sea_processes *processes;
    int32_t pid;
    struct mapping **mappings;
    const struct sea_thread_state *state;
};

static const struct mapping *find(const struct mapping *mappings, uint64_t address)
{
    size_t at = search(mappings, address);
    return at < arrlenu(mappings) && mappings[at].start <= address ? &mappings[at] : NULL;
}

static bool locate(void *context, uint64_t address, struct sea_code_frame *frame, struct sea_cfi **cfi)
{
    const struct lookup *lookup = context;
    const struct sea_processes *processes = lookup->processes;
    const struct mapping *mapping = find(*lookup->mappings, address);
    if (!mapping && processes->hooks->find_mappings) {
        processes->hooks->find_mappings(processes->context, lookup->pid);
        mapping = find(*lookup->mappings, address);
    }
    if (!mapping)
        return false;
    struct file *file = mapping->file;
    frame->file = file ? file->number : SEA_IN_ANONYMOUS;
    frame->address = file ? address - mapping->start + mapping->offset : address;
    if (file && !file->is_opened) {
        int fd = processes->hooks->open_file(processes->context, file->number);
        file->cfi = fd < 0 ? NULL : sea_cfi_open(fd);
        file->is_opened = true;
    }
    *cfi = file ? file->cfi : NULL;
    /* Some JIT compilers write their code to a memfd, and others load whole ELF files from one. */
    if (file && !file->cfi && file->is_memfd) {
        frame->file = SEA_IN_ANONYMOUS;
        frame->address = address;
    }
    if (processes->hooks->note_frame)
        processes->hooks->note_frame(frame, lookup->state);
    return true;
}

struct sea_code_frame sea_processes_locate(struct sea_processes *processes, int32_t pid, uint64_t address)
{
    struct sea_code_frame frame = { address, SEA_IN_NOTHING };
    locate(&(struct lookup){ processes, pid, mappings_of(processes, pid) }, address, &frame,
           &(struct sea_cfi *){ NULL });
    return frame;
}

size_t sea_processes_unwind(struct sea_processes *processes, int32_t pid, struct sea_thread_state *state,
                            struct sea_code_frame *frames, size_t capacity, bool *is_cut)
{
    struct lookup lookup = { processes, pid, mappings_of(processes, pid), state };
    return sea_unwind(state, locate, &lookup, frames, capacity, is_cut);
}
