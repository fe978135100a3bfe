/* buffer.h: appending to an stb_ds array of char. An export does this hundreds of millions of times. */
#pragma once

#include "base/memory.h"
#include "storage/read/reader.h"

SEA_HOT void sea_append_text(char **out, const char *text)
{
    sea_append(out, text, strlen(text));
}

SEA_HOT void sea_append_array(char **out, const char *array)
{
    sea_append(out, array, arrlenu(array));
}

/* Room for `size` more bytes. Say how far they were used with sea_append_end(). */
SEA_HOT uint8_t *sea_append_begin(char **out, size_t size)
{
    return (uint8_t *)arraddnptr(*out, size);
}

SEA_HOT void sea_append_end(char **out, const uint8_t *end)
{
    stbds_header(*out)->length = (size_t)((const char *)end - *out);
}

void sea_append_format(char **out, const char *format, ...) SEA_PRINTF(2);

/* On one line, as sea_text_printable() has it, and with each of the `reserved` characters as \xNN. Null is empty. */
void sea_append_escaped(char **out, const char *text, const char *reserved);
/* For an element's text or an attribute in double quotes. What XML forbids is as in sea_text_printable(). */
void sea_append_xml(char **out, const char *text);

/* A format's rendering of labels or tracks, made once for the many events that use each. */
enum { SEA_CACHED_TEXTS = 4096 };
struct sea_texts {
    void (*render)(char **out, struct sea_reader *reader, uint32_t id);
    struct sea_reader *reader;
    struct sea_cached_text {
        uint64_t key; /* the id plus one */
        char *text;
    } cache[SEA_CACHED_TEXTS];
};

/* An stb_ds array, valid until the next call. */
SEA_HOT const char *sea_text_for(struct sea_texts *texts, uint32_t id)
{
    struct sea_cached_text *cached = &texts->cache[id % SEA_CACHED_TEXTS];
    if (__builtin_expect(cached->key != (uint64_t)id + 1, 0)) {
        cached->key = (uint64_t)id + 1;
        sea_array_clear(cached->text);
        texts->render(&cached->text, texts->reader, id);
    }
    return cached->text;
}

struct sea_texts *sea_texts_new(struct sea_reader *reader,
                                void (*render)(char **out, struct sea_reader *reader, uint32_t id));
void sea_texts_free(struct sea_texts *texts);
