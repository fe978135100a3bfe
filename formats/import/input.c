#include "formats/import/input.h"

#include "base/buffer.h"
#include "base/sorter.h"

#include <errno.h>
#include <sys/stat.h>
#include <uv.h>

enum { MAX_LAYERS = 4 };

static bool fill(struct sea_input *input)
{
    if (input->unpacker)
        return sea_unpack(input->unpacker, &input->window, &input->damage);
    uint8_t *room = sea_append_begin(&input->window, SEA_BLOCK_BYTES);
    size_t got = SEA_MIN(sea_cursor_left(&input->memory), SEA_BLOCK_BYTES);
    memcpy(room, sea_get_bytes(&input->memory, got).at, got);
    if (input->file && (got = fread(room, 1, SEA_BLOCK_BYTES, input->file)) < SEA_BLOCK_BYTES && ferror(input->file))
        input->damage = strerror(errno);
    sea_append_end(&input->window, room + got);
    return got == SEA_BLOCK_BYTES;
}

struct sea_bytes sea_input_peek(struct sea_input *input, size_t size)
{
    while (arrlenu(input->window) - input->at < size && !input->has_ended) {
        if (input->at)
            arrdeln(input->window, 0, input->at);
        input->at = 0;
        input->has_ended = !fill(input);
    }
    if (!input->window)
        return (struct sea_bytes){ (const uint8_t *)"", 0 };
    return (struct sea_bytes){ (const uint8_t *)input->window + input->at, arrlenu(input->window) - input->at };
}

/* Copies them to `bytes`, unless that is NULL. */
static uint64_t pass(struct sea_input *input, char *bytes, uint64_t size)
{
    uint64_t done = 0;
    for (struct sea_bytes held; done < size && (held = sea_input_peek(input, 1)).size;) {
        size_t taken = SEA_MIN(held.size, size - done);
        if (bytes)
            memcpy(bytes + done, held.at, taken);
        input->at += taken;
        done += taken;
    }
    input->offset += done;
    return done;
}

uint64_t sea_input_skip(struct sea_input *input, uint64_t size)
{
    return pass(input, NULL, size);
}

size_t sea_input_read(struct sea_input *input, void *bytes, size_t size)
{
    return pass(input, bytes, size);
}

static struct sea_input *new_input(const char *path)
{
    struct sea_input *input = SEA_NEW(struct sea_input);
    input->path = sea_strdup(path);
    return input;
}

/* Reads the head, and returns the input that has what is packed in this one. */
static struct sea_input *unpacked(struct sea_input *input)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    for (unsigned layers = 0;; layers++) {
        struct sea_bytes head = sea_input_peek(input, strlen(byte_order_mark));
        if (head.size >= strlen(byte_order_mark) && memcmp(head.at, byte_order_mark, strlen(byte_order_mark)) == 0)
            sea_input_skip(input, strlen(byte_order_mark));
        head = sea_input_peek(input, SEA_HEAD_BYTES);
        memcpy(input->head, head.at, input->head_bytes = SEA_MIN(head.size, SEA_HEAD_BYTES));
        *input->line_end = strchr(input->head, '\r') && !strchr(input->head, '\n') ? '\r' : '\n';
        struct sea_unpacker *unpacker = layers < MAX_LAYERS ? sea_unpacker_new(input) : NULL;
        if (!unpacker)
            return input;
        uint64_t file_bytes = input->file_bytes;
        input = new_input(input->path);
        input->unpacker = unpacker;
        input->file_bytes = file_bytes;
    }
}

int sea_input_open(const char *path, struct sea_input **out, struct sea_error *error)
{
    bool is_standard = strcmp(path, "-") == 0;
    struct stat status = { 0 };
    FILE *file = is_standard ? stdin : NULL;
    if (!is_standard && (stat(path, &status) < 0 || (!S_ISDIR(status.st_mode) && !(file = fopen(path, "rbe")))))
        return sea_fail(error, "cannot open %s: %s; check the path and its permissions", path, strerror(errno));
    struct sea_input *input = new_input(is_standard ? "standard input" : path);
    input->is_folder = !file;
    input->file = file;
    input->file_bytes = (uint64_t)status.st_size;
    *out = unpacked(input);
    return 0;
}

struct sea_input *sea_input_of(const char *name, const void *bytes, size_t size)
{
    struct sea_input *input = new_input(name);
    input->memory = sea_cursor_of((struct sea_bytes){ bytes, size });
    return unpacked(input);
}

void sea_input_close(struct sea_input *input)
{
    if (!input)
        return;
    if (input->file && input->file != stdin)
        fclose(input->file);
    sea_unpacker_free(input->unpacker);
    arrfree(input->window);
    free(input->path);
    free(input);
}

double sea_input_share_read(const struct sea_input *input)
{
    while (input->unpacker)
        input = sea_unpacker_input(input->unpacker);
    return input->file_bytes ? (double)input->offset / (double)input->file_bytes : 0;
}

bool sea_input_begins(const struct sea_input *input, const char *magic)
{
    return sea_starts_with(input->head, magic);
}

int sea_input_descriptor(struct sea_input *input, const struct sea_target *target, struct sea_error *error)
{
    if (input->file && input->file_bytes)
        return fileno(input->file);
    int fd = sea_unnamed_file(target->job->path);
    FILE *copy = fd < 0 ? NULL : fdopen(fd, "r+b");
    for (struct sea_bytes held; copy && !ferror(copy) && (held = sea_input_peek(input, 1)).size;) {
        if (!target->job->progress(0)) {
            fclose(copy);
            return sea_fail(error, "interrupted");
        }
        sea_input_skip(input, fwrite(held.at, 1, held.size, copy));
    }
    if (!copy || fflush(copy) != 0 || ferror(copy)) {
        sea_error_set(error, "cannot copy %s to the output's folder: %s; make room, or choose another place with -o",
                      input->path, fd < 0 ? uv_strerror(fd) : strerror(errno));
        if (copy)
            fclose(copy);
        return -1;
    }
    rewind(copy);
    if (input->file && input->file != stdin)
        fclose(input->file);
    sea_unpacker_free(input->unpacker);
    input->unpacker = NULL;
    input->file = copy;
    input->file_bytes = input->offset;
    input->offset = 0;
    input->has_ended = false;
    return fd;
}

int sea_list_folder(const char *path, char ***names, struct sea_error *error)
{
    uv_fs_t request;
    int rc = uv_fs_scandir(NULL, &request, path, 0, NULL);
    *names = NULL;
    for (uv_dirent_t entry; rc >= 0 && uv_fs_scandir_next(&request, &entry) == 0;)
        arrput(*names, sea_strdup(entry.name));
    uv_fs_req_cleanup(&request);
    return rc < 0 ? sea_fail(error, "cannot read %s: %s; check its permissions", path, uv_strerror(rc)) : 0;
}

bool sea_is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

struct sea_value sea_parse_number(const char *text)
{
    char *end;
    errno = 0;
    struct sea_value value = { SEA_INT };
    if (*text == '-')
        value.integer = strtoll(text, &end, 10);
    else if ((value.bits = strtoull(text, &end, 10)) > INT64_MAX)
        value.type = SEA_UINT;
    if (*end || errno)
        value = (struct sea_value){ SEA_REAL, .real = strtod(text, &end) };
    return *end || end == text ? sea_text(NULL) : value;
}
