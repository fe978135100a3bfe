#include "storage/durations.h"

#include "base/memory.h"

enum { STEP = 1 << SEA_DURATION_BITS };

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

static uint64_t middle_of(uint32_t bucket)
{
    uint32_t shift = bucket < STEP ? 0 : bucket / STEP - 1;
    return ((uint64_t)(bucket - shift * STEP) << shift) + (UINT64_C(1) << shift >> 1);
}

struct sea_bytes sea_durations_encode(const struct sea_durations *durations)
{
    uint8_t *bytes = sea_realloc(NULL, (size_t)durations->size * 2 * SEA_MAX_VARINT + 1), *end = bytes;
    uint64_t previous = 0;
    for (uint32_t i = 0; i < durations->size; i++) {
        if (!durations->counts[i])
            continue;
        uint64_t ns = middle_of(durations->first + i);
        end = sea_put_varint(sea_put_varint(end, ns - previous), durations->counts[i]);
        previous = ns;
    }
    return (struct sea_bytes){ bytes, (size_t)(end - bytes) };
}

static bool take_varint(struct sea_bytes *rest, uint64_t *value)
{
    *value = 0;
    for (unsigned shift = 0; rest->size && shift < 64; shift += 7) {
        uint8_t byte = *rest->at++;
        rest->size--;
        *value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

bool sea_durations_next(struct sea_bytes *rest_untrusted, int64_t *ns, uint64_t *count)
{
    uint64_t step;
    return take_varint(rest_untrusted, &step) && take_varint(rest_untrusted, count) &&
           !__builtin_add_overflow(*ns, step, ns);
}
