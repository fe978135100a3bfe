/* Intel SEAPI's folder of one process: a folder for each domain, with files of packed records for each thread. */
#include "formats/import/seapi/seapi.h"

#include "base/os.h"
#include "base/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

enum {
    HAS_ID = 1,
    HAS_PARENT = 2,
    HAS_NAME = 4,
    HAS_TID = 8,
    HAS_DATA = 16,
    HAS_VALUE = 32,
    HAS_FUNCTION = 64,
    HAS_PID = 128
};
enum { HEADER_BYTES = 10, RECORDS_PER_STEP = 4096, MAX_DATA_BYTES = 16 << 20 };

/* TID[!CUT][-0|-1].sea */
struct part {
    char *path, *name;
    int64_t first_ts;
};

char *sea_seapi_read_text(const struct sea_seapi_import *import, const char *format, ...)
{
    char name[512];
    va_list values;
    va_start(values, format);
    vsnprintf(name, sizeof(name), format, values);
    va_end(values);
    char *path = sea_asprintf("%s/%s", import->folder, name), *text = sea_read_file(path, SEA_MAX_NAME_BYTES, NULL);
    free(path);
    return text;
}

static bool take(FILE *file, unsigned flags, unsigned flag, void *field, size_t bytes)
{
    return !(flags & flag) || fread(field, 1, bytes, file) == bytes;
}

/* False at the end, where `cause` says what is wrong if anything is. */
static bool read_record(FILE *file, struct sea_seapi_record *record, char **data, const char **cause)
{
    static const unsigned char unwritten[HEADER_BYTES]; /* after a crash, the file ends in zeros */
    unsigned char header[HEADER_BYTES] = { 0 };
    size_t got = fread(header, 1, sizeof(header), file);
    *cause = ferror(file) ? strerror(errno) : NULL;
    if (*cause || memcmp(header, unwritten, sizeof(header)) == 0)
        return false;
    memcpy(&record->ts, header, sizeof(record->ts));
    record->type = header[8];
    unsigned flags = header[9];
    uint64_t data_bytes = 0;
    *cause = record->type >= SEA_SEAPI_TYPE_COUNT ? "a record is of no known type" : "the file is cut short";
    if (got < sizeof(header) || record->type >= SEA_SEAPI_TYPE_COUNT ||
        !take(file, flags, HAS_ID, record->id, sizeof(record->id)) ||
        !take(file, flags, HAS_PARENT, record->parent, sizeof(record->parent)) ||
        !take(file, flags, HAS_NAME, &record->name, sizeof(record->name)) ||
        !take(file, flags, HAS_TID, &record->tid, sizeof(record->tid)) ||
        !take(file, flags, HAS_DATA, &data_bytes, sizeof(data_bytes)))
        return false;
    if (data_bytes > MAX_DATA_BYTES) {
        *cause = "a record has more than 16 MiB of data";
        return false;
    }
    if (!*data || data_bytes)
        *data = sea_realloc(*data, data_bytes + 1);
    (*data)[record->data_bytes = data_bytes] = '\0';
    record->data = flags & HAS_DATA ? *data : NULL;
    record->has_value = flags & HAS_VALUE;
    return take(file, flags, HAS_DATA, *data, data_bytes) &&
           take(file, flags, HAS_VALUE, &record->value, sizeof(record->value)) &&
           take(file, flags, HAS_FUNCTION, &record->function, sizeof(record->function)) &&
           take(file, flags, HAS_PID, &record->pid, sizeof(record->pid));
}

/* SEAPI's own marker of a cut looks like any other, so the first file of each gets one that can be found. */
static void mark_cut(struct sea_seapi_import *import, const struct part *part, const struct sea_seapi_record *first)
{
    const char *name = strchr(part->name, '!');
    if (!name)
        return;
    name++;
    size_t length = strlen(name) - strlen(".sea");
    if (sea_has_suffix(name, "-0.sea") || sea_has_suffix(name, "-1.sea"))
        length -= strlen("-0");
    char *cut = sea_asprintf("%.*s", (int)length, name);
    uint32_t label = sea_writer_label(import->buffer->writer, cut, SEA_CUT_DOMAIN, "process", 0);
    free(cut);
    struct sea_item *mark = sea_map_find_or_add(&import->cuts, &label, sizeof(label), sizeof(*mark));
    if (!mark->stack || first->ts < mark->at.ts)
        *mark = (struct sea_item){ { first->ts },
                                   .stack = sea_seapi_stack(import, first->pid, first->tid),
                                   .label = label,
                                   .type = SEA_ITEM_INSTANT };
}

static int read_part(struct sea_seapi_import *import, const struct part *part, struct sea_error *error)
{
    FILE *file = fopen(part->path, "rbe");
    if (!file)
        return sea_fail(error, "cannot open %s: %s; check its permissions", part->path, strerror(errno));
    const struct sea_seapi_record blank = { .pid = import->pid, .tid = strtoll(part->name, NULL, 10) };
    char *data = NULL;
    const char *cause = NULL;
    int rc = 0;
    for (uint64_t count = 1; rc == 0; count++) {
        struct sea_seapi_record record = blank;
        off_t offset = ftello(file);
        if (!read_record(file, &record, &data, &cause)) {
            if (cause)
                sea_buffer_damage(import->buffer, part->path, (uint64_t)offset, cause);
            break;
        }
        if (count == 1)
            mark_cut(import, part, &record);
        sea_seapi_take_record(import, &record);
        if (count % RECORDS_PER_STEP == 0)
            rc = sea_buffer_step(import->buffer, 0, error);
    }
    free(data);
    fclose(file);
    return rc;
}

static int compare_parts(const void *first, const void *second)
{
    const struct part *a = first, *b = second;
    return a->first_ts != b->first_ts ? (a->first_ts < b->first_ts ? -1 : 1) : strcmp(a->name, b->name);
}

/* A task may begin in one cut or half of a ring and end in the next, so the parts are read in order of time. */
static struct part *find_parts(const char *folder, char **names)
{
    struct part *parts = NULL;
    SEA_EACH(name, names) {
        if (!sea_has_suffix(*name, ".sea"))
            continue;
        struct part part = { sea_asprintf("%s/%s", folder, *name), *name };
        size_t bytes;
        char *head = sea_read_file(part.path, sizeof(part.first_ts), &bytes);
        if (head)
            memcpy(&part.first_ts, head, bytes);
        free(head);
        arrput(parts, part);
    }
    if (parts)
        qsort(parts, arrlenu(parts), sizeof(*parts), compare_parts);
    return parts;
}

static int read_domain(struct sea_seapi_import *import, const char *folder, struct sea_error *error)
{
    char **names;
    int rc = sea_list_folder(folder, &names, error);
    struct part *parts = find_parts(folder, names);
    SEA_EACH(part, parts) {
        if (rc == 0)
            rc = read_part(import, part, error);
        free(part->path);
    }
    SEA_EACH(stack, import->stacks)
        sea_buffer_abandon(import->buffer, *stack);
    sea_array_clear(import->stacks);
    arrfree(parts);
    sea_free_texts(names);
    return rc;
}

/* The file has the path, a space and a size, which is not the size in memory. */
static void add_module(struct sea_seapi_import *import, const char *name)
{
    struct sea_seapi_module module = { strtoull(name, NULL, 10), sea_seapi_read_text(import, "%s", name) };
    if (!module.path)
        return;
    if (strrchr(module.path, ' '))
        *strrchr(module.path, ' ') = '\0';
    arrput(import->modules, module);
}

static int64_t pid_of(const char *folder)
{
    char *path = realpath(folder, NULL);
    const char *dash = path ? strrchr(sea_file_name(path), '-') : NULL;
    int64_t pid = dash ? strtoll(dash + 1, NULL, 10) : 0;
    free(path);
    return pid;
}

static int read_folder(struct sea_import_buffer *buffer, struct sea_input *input, struct sea_error *error)
{
    struct sea_seapi_import import = { buffer, input->path, .pid = pid_of(input->path) };
    char *facts = sea_seapi_read_text(&import, "process.dct"), *bits = facts ? strstr(facts, "'bits':") : NULL;
    import.pointer_bytes = bits && strtol(bits + strlen("'bits':"), NULL, 10) == 32 ? 4 : 8;
    free(facts);
    sea_clock_set_name(&buffer->clock, SEA_SEAPI_CLOCK_NAME);

    char **names;
    int rc = sea_list_folder(input->path, &names, error);
    SEA_EACH(name, names)
        if (sea_has_suffix(*name, ".mdl"))
            add_module(&import, *name);
    for (size_t i = 0; rc == 0 && i < arrlenu(names); i++) {
        char *path = sea_asprintf("%s/%s", input->path, import.domain = names[i]);
        if (sea_is_folder(path))
            rc = read_domain(&import, path, error);
        free(path);
    }
    sea_free_texts(names);
    for (struct sea_item *mark = sea_map_first(&import.cuts); mark; mark = sea_map_next(mark))
        sea_buffer_put(buffer, mark);
    sea_map_clear(&import.cuts);
    for (char **text = sea_map_first(&import.strings); text; text = sea_map_next(text))
        free(*text);
    sea_map_clear(&import.strings);
    SEA_EACH(module, import.modules)
        free(module->path);
    arrfree(import.modules);
    arrfree(import.stacks);
    return rc;
}

static bool is_sea_folder(const struct sea_input *input)
{
    char **names = NULL;
    bool found = false;
    if (input->is_folder)
        sea_list_folder(input->path, &names, &(struct sea_error){ 0 });
    SEA_EACH(name, names)
        found |= strcmp(*name, "process.dct") == 0 || sea_has_suffix(*name, ".str");
    sea_free_texts(names);
    return found;
}

const struct sea_importer sea_seapi_importer = {
    .name = "a SEA folder",
    .help = "what Intel SEAPI or INTEL_SEA_SAVE_TO wrote",
    .recognises = is_sea_folder,
    .buffer = read_folder,
};
