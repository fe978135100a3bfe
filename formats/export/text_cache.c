#include "formats/export/text_cache.h"

struct sea_texts *sea_texts_new(struct sea_reader *reader,
                                void (*render)(char **out, struct sea_reader *reader, uint32_t id))
{
    struct sea_texts *texts = SEA_NEW(struct sea_texts);
    texts->reader = reader;
    texts->render = render;
    return texts;
}

void sea_texts_free(struct sea_texts *texts)
{
    for (size_t i = 0; i < SEA_CACHED_TEXTS; i++)
        arrfree(texts->cache[i].text);
    free(texts);
}
