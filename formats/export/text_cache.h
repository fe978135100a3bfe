/* text_cache.h: a format's rendering of labels or tracks, made once for the many events that use each. */
#pragma once

#include "base/buffer.h"
#include "storage/read/reader.h"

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
