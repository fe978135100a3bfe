/* input.h: reads the file, pipe or folder that is to be imported. */
#pragma once

#include "base/cursor.h"
#include "formats/import/target.h"

enum { SEA_HEAD_BYTES = 16 << 10, SEA_BLOCK_BYTES = 256 << 10 };

/* A folder, or a stream of bytes. One that is compressed or in UTF-16 is unpacked as it is read. */
struct sea_input {
    char *path;
    bool is_folder;
    char head[SEA_HEAD_BYTES + 1]; /* its first bytes, after any byte order mark, and then a zero */
    size_t head_bytes;
    char line_end[2];    /* "\r" if the head has that and no "\n" */
    uint64_t offset;     /* of the next byte to be read */
    const char *damage;  /* why the bytes ended early, or NULL */
    uint64_t file_bytes; /* 0 for a pipe */

    /* The bytes come from one of these three. */
    FILE *file;
    struct sea_unpacker *unpacker;
    struct sea_cursor memory;
    char *window; /* from `at` on, it has the bytes that have been peeked at */
    size_t at;
    bool has_ended;
};

/* "-" is standard input. */
int sea_input_open(const char *path, struct sea_input **out, struct sea_error *error);
/* For a part of another input. Borrows the bytes. */
struct sea_input *sea_input_of(const char *name, const void *bytes, size_t size);
void sea_input_close(struct sea_input *input); /* accepts NULL */

/* The next bytes, valid until the next peek: at least `size` of them, unless the input ends first. */
struct sea_bytes sea_input_peek(struct sea_input *input, size_t size);
/* Moves past bytes, peeked at or not. Returns fewer than asked for only at the end, as does reading. */
uint64_t sea_input_skip(struct sea_input *input, uint64_t size);
size_t sea_input_read(struct sea_input *input, void *bytes, size_t size);
double sea_input_share_read(const struct sea_input *input);
bool sea_input_begins(const struct sea_input *input, const char *magic);

/* For a format that has to seek. Unless the input is a plain file, it is first copied to one that has no name, beside
 * the session. Returns a descriptor that the input keeps, or -1. */
int sea_input_descriptor(struct sea_input *input, const struct sea_target *target, struct sea_error *error);

/* The names in a folder, sorted, as an stb_ds array. */
int sea_list_folder(const char *path, char ***names, struct sea_error *error);
bool sea_is_folder(const char *path);

/* Exact for any 64-bit integer. SEA_NULL if the text is no number. */
struct sea_value sea_parse_number(const char *text);

static inline bool sea_starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* For input.c, from input_unpack.c. */
/* NULL unless the input's head is that of a packed one. Otherwise the unpacker takes the input. */
struct sea_unpacker *sea_unpacker_new(struct sea_input *packed);
void sea_unpacker_free(struct sea_unpacker *unpacker); /* accepts NULL */
const struct sea_input *sea_unpacker_input(const struct sea_unpacker *unpacker);

/* Appends up to about a block to an stb_ds array. False at the end, with `*damage` set if that came early. */
bool sea_unpack(struct sea_unpacker *unpacker, char **out, const char **damage);
