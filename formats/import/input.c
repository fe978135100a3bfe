#include "formats/import/input.h"

#include <errno.h>
#include <strings.h>
#include <sys/stat.h>
#include <uv.h>
#include <zlib.h>

static size_t read_file(struct sea_input *input, void *bytes, size_t size)
{
    size_t got = input->damage ? 0 : gzfread(bytes, 1, size, input->file);
    int status;
    gzerror(input->file, &status);
    if (got < size && status != Z_OK && !input->damage)
        input->damage = status == Z_BUF_ERROR ? "the compressed data is cut short"
                        : status == Z_ERRNO   ? strerror(errno)
                                              : "the compressed data is damaged";
    return got;
}

int sea_input_open(const char *path, struct sea_input **out, struct sea_error *error)
{
    bool is_standard = strcmp(path, "-") == 0;
    struct stat status = { 0 };
    gzFile file = NULL;
    if (is_standard ? !(file = gzdopen(0, "rb"))
                    : stat(path, &status) < 0 || (!S_ISDIR(status.st_mode) && !(file = gzopen(path, "rbe"))))
        return sea_fail(error, "cannot open %s: %s; check the path and its permissions", path, strerror(errno));

    struct sea_input *input = *out = SEA_NEW(struct sea_input);
    input->path = sea_strdup(is_standard ? "standard input" : path);
    input->is_folder = !file;
    input->file = file;
    input->file_bytes = (uint64_t)status.st_size;
    if (!file)
        return 0;
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    input->head_bytes = read_file(input, input->head, SEA_HEAD_BYTES);
    if (strncmp(input->head, byte_order_mark, strlen(byte_order_mark)) == 0) {
        input->offset = strlen(byte_order_mark);
        input->head_bytes -= input->offset;
        memmove(input->head, input->head + input->offset, input->head_bytes + 1);
    }
    return 0;
}

size_t sea_input_read(struct sea_input *input, void *bytes, size_t size)
{
    size_t got = SEA_MIN(size, input->head_bytes - input->head_given);
    memcpy(bytes, input->head + input->head_given, got);
    input->head_given += got;
    got += read_file(input, (char *)bytes + got, size - got);
    input->offset += got;
    return got;
}

double sea_input_share_read(const struct sea_input *input)
{
    return input->file && input->file_bytes ? (double)gzoffset(input->file) / (double)input->file_bytes : 0;
}

void sea_input_close(struct sea_input *input)
{
    if (!input)
        return;
    if (input->file)
        gzclose(input->file);
    free(input->path);
    free(input);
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
