/* input.h: reads the file, pipe or folder that is to be imported. */
#pragma once

#include "formats/import/target.h"

enum { SEA_HEAD_BYTES = 16 << 10 };

/* A folder, or a file or pipe that is unpacked as it is read if it is gzipped. */
struct sea_input {
    char *path;
    bool is_folder;
    char head[SEA_HEAD_BYTES + 1]; /* its first bytes, after any byte order mark, and then a zero */
    size_t head_bytes;
    uint64_t offset;    /* of the next byte to be read */
    const char *damage; /* why the bytes ended early, or NULL */

    struct gzFile_s *file;
    size_t head_given;
    uint64_t file_bytes;
};

/* "-" is standard input. */
int sea_input_open(const char *path, struct sea_input **out, struct sea_error *error);
/* Fewer bytes than asked for only at the end. */
size_t sea_input_read(struct sea_input *input, void *bytes, size_t size);
double sea_input_share_read(const struct sea_input *input);
void sea_input_close(struct sea_input *input); /* accepts NULL */

/* The names in a folder, sorted, as an stb_ds array. */
int sea_list_folder(const char *path, char ***names, struct sea_error *error);
bool sea_is_folder(const char *path);

/* Exact for any 64-bit integer. SEA_NULL if the text is no number. */
struct sea_value sea_parse_number(const char *text);
