#include "storage/format/durations.h"

#include "base/memory.h"
#include "storage/format/chunk_cursor.h"

enum { STEP = 1 << SEA_BUCKET_BITS };

size_t sea_durations_widen(struct sea_durations *durations, uint32_t bucket)
{
    uint32_t first = bucket / STEP * STEP, end = first + STEP, old_size = durations->size;
    if (old_size) {
        first = SEA_MIN(first, durations->first);
        end = SEA_MAX(end, durations->first + old_size);
    }
    uint64_t *counts = sea_zalloc((end - first) * sizeof(*counts));
    if (old_size)
        memcpy(counts + (durations->first - first), durations->counts, old_size * sizeof(*counts));
    free(durations->counts);
    *durations = (struct sea_durations){ counts, first, end - first };
    return (durations->size - old_size) * sizeof(*counts);
}

struct sea_bytes sea_durations_encode(const struct sea_durations *durations)
{
    uint8_t *bytes = sea_realloc(NULL, (size_t)durations->size * 2 * SEA_MAX_VARINT + 1), *end = bytes;
    uint64_t previous = 0;
    for (uint32_t i = 0; i < durations->size; i++) {
        if (!durations->counts[i])
            continue;
        uint64_t ns = sea_bucket_middle(durations->first + i);
        end = sea_put_varint(sea_put_varint(end, ns - previous), durations->counts[i]);
        previous = ns;
    }
    return (struct sea_bytes){ bytes, (size_t)(end - bytes) };
}

bool sea_durations_next(struct sea_bytes *rest_untrusted, int64_t *ns, uint64_t *count)
{
    if (!rest_untrusted->size)
        return false;
    struct sea_cursor in = { rest_untrusted->at, rest_untrusted->at + rest_untrusted->size };
    uint64_t step = sea_get_varint(&in);
    *count = sea_get_varint(&in);
    *rest_untrusted = (struct sea_bytes){ in.at, (size_t)(in.end - in.at) };
    return !in.is_broken && !__builtin_add_overflow(*ns, step, ns);
}
