#include "storage/format/label_block.h"

#include "base/buffer.h"
#include "base/text.h"

#include <zstd.h>

enum { MOST_PAIRS = 255, MOST_PAIRS_BYTES = 16 << 10, MOST_NAMES_BYTES = 256 << 10, ZSTD_LEVEL = 1 };

void sea_label_block_release(struct sea_label_block *block)
{
    arrfree(block->pairs);
    arrfree(block->names);
    arrfree(block->labels);
    block->places = 0;
}

static void put_text(char **out, const char *text)
{
    arrput(*out, text != NULL);
    if (text)
        sea_append(out, text, strlen(text) + 1);
}

/* Each text is followed by a zero. */
static char *take_text(char **at)
{
    char *text = *(*at)++ ? *at : NULL;
    *at += text ? strlen(text) + 1 : 0;
    return text;
}

/* From 1. Adds the pair if it is new, or gives 0 if there is no room for it. */
static unsigned number_of_pair(struct sea_label_block *block, const char *domain, const char *kind)
{
    unsigned number = 1;
    for (char *at = block->pairs; at && at < block->pairs + arrlen(block->pairs); number++) {
        const char *its_domain = take_text(&at), *its_kind = take_text(&at);
        if (sea_texts_are_equal(its_domain, domain) && sea_texts_are_equal(its_kind, kind))
            return number;
    }
    size_t before = arrlenu(block->pairs);
    put_text(&block->pairs, domain);
    put_text(&block->pairs, kind);
    if (number <= MOST_PAIRS && arrlen(block->pairs) <= MOST_PAIRS_BYTES)
        return number;
    arrsetlen(block->pairs, before);
    return 0;
}

bool sea_label_block_add(struct sea_label_block *block, uint32_t id, const char *name, const char *domain,
                         const char *kind)
{
    size_t skipped = id % SEA_BLOCK_LABELS - block->places, size = strlen(name) + 1;
    unsigned pair = arrlenu(block->names) + skipped + size < MOST_NAMES_BYTES ? number_of_pair(block, domain, kind) : 0;
    if (!pair)
        return false;
    uint8_t *out = memset(sea_append_begin(&block->names, skipped + 1 + size), 0, skipped);
    out[skipped] = (uint8_t)pair;
    memcpy(out + skipped + 1, name, size);
    block->places = id % SEA_BLOCK_LABELS + 1;
    return true;
}

struct copy {
    uint32_t id, pairs_bytes, names_bytes;
    char bytes[];
};

char *sea_label_block_copy(const struct sea_label_block *block)
{
    char *copy = NULL;
    sea_append(&copy, &(struct copy){ block->id, (uint32_t)arrlenu(block->pairs), (uint32_t)arrlenu(block->names) },
               sizeof(struct copy));
    sea_append_array(&copy, block->pairs);
    sea_append_array(&copy, block->names);
    return copy;
}

int sea_label_block_store(sqlite3 *db, void *copy)
{
    const struct copy *block = copy;
    size_t room = ZSTD_compressBound(block->names_bytes);
    char *packed = sea_realloc(NULL, room);
    ZSTD_CCtx *context = ZSTD_createCCtx();
    size_t size = 0;
    if (context) {
        ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, ZSTD_LEVEL);
        ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
        size = ZSTD_compress2(context, packed, room, block->bytes + block->pairs_bytes, block->names_bytes);
    }
    const struct sea_value values[] = { sea_int(block->id),
                                        { SEA_BLOB, block->pairs_bytes, .text = block->bytes },
                                        { SEA_BLOB, (uint32_t)size, .text = packed } };
    int rc = !size || ZSTD_isError(size)
                 ? SQLITE_NOMEM
                 : sea_execute(db, "INSERT OR REPLACE INTO label_block VALUES(?, ?, ?)", values, SEA_COUNT(values));
    ZSTD_freeCCtx(context);
    free(packed);
    return rc;
}

/* Returns their count, which is 0 if they are damaged. Zeros after the bytes end the texts of a pair that is cut. */
static unsigned read_pairs(struct sea_label_block *block, struct sea_bytes bytes, struct sea_label_info *pairs)
{
    if (!bytes.size || bytes.size > MOST_PAIRS_BYTES)
        return 0;
    sea_array_clear(block->pairs);
    sea_append(&block->pairs, bytes.at, bytes.size);
    sea_append(&block->pairs, "\0", 2);
    unsigned count = 0;
    char *at = block->pairs;
    for (; at < block->pairs + bytes.size && count < MOST_PAIRS; count++) {
        pairs[count].domain = take_text(&at);
        pairs[count].kind = take_text(&at);
    }
    return at == block->pairs + bytes.size ? count : 0;
}

static bool read_names(struct sea_label_block *block, struct sea_bytes packed, const struct sea_label_info *pairs,
                       unsigned pair_count)
{
    unsigned long long size = ZSTD_getFrameContentSize(packed.at, packed.size);
    if (size > MOST_NAMES_BYTES)
        return false;
    arrsetlen(block->names, size + 1);
    block->names[size] = '\0';
    if (ZSTD_decompress(block->names, size, packed.at, packed.size) != size)
        return false;
    struct sea_label_info *labels = arraddnptr(block->labels, SEA_BLOCK_LABELS);
    char *at = block->names, *end = at + size;
    uint32_t place = 0;
    for (; at < end && place < SEA_BLOCK_LABELS && (uint8_t)*at <= pair_count; place++) {
        uint8_t pair = (uint8_t)*at;
        char *name = take_text(&at);
        labels[place] = name ? (struct sea_label_info){ block->id * SEA_BLOCK_LABELS + place, 0, name,
                                                        pairs[pair - 1].domain, pairs[pair - 1].kind }
                             : (struct sea_label_info){ 0 };
    }
    arrsetlen(block->labels, at == end ? place : 0);
    return at == end;
}

bool sea_label_block_read(struct sea_label_block *block, sqlite3_stmt *row, const char *kind)
{
    block->id = (uint32_t)sqlite3_column_int64(row, 0);
    sea_array_clear(block->labels);
    struct sea_label_info pairs[MOST_PAIRS];
    unsigned count = read_pairs(block, sea_blob_at(row, 1), pairs);
    bool is_wanted = !kind;
    for (unsigned i = 0; !is_wanted && i < count; i++)
        is_wanted = sea_texts_are_equal(pairs[i].kind, kind);
    return count && (!is_wanted || read_names(block, sea_blob_at(row, 2), pairs, count));
}
