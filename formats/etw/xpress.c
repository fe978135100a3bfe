#include "formats/etw/xpress.h"

#include "base/memory.h"
#include "formats/etw/event.h"

enum { FLAG_BITS = 32, MIN_MATCH = 3, LENGTH_BITS = 3, LENGTH_MASK = 7, NIBBLE_MASK = 15, NO_NIBBLE = 16, STRIDE = 16 };

/* A length that does not fit its 3 bits goes on in half a byte, which two matches share, and then in whole ones. */
static uint64_t read_long_length(struct sea_cursor *in, unsigned *spare_nibble)
{
    unsigned nibble = *spare_nibble;
    *spare_nibble = NO_NIBBLE;
    if (nibble == NO_NIBBLE) {
        unsigned both = sea_get_u8(in);
        nibble = both & NIBBLE_MASK;
        *spare_nibble = both >> 4;
    }
    if (nibble < NIBBLE_MASK)
        return LENGTH_MASK + nibble;
    uint64_t length = sea_get_u8(in);
    if (length < UINT8_MAX)
        return LENGTH_MASK + NIBBLE_MASK + length;
    length = sea_get_u16(in);
    length = length ? length : sea_get_u32(in);
    in->is_broken |= length < LENGTH_MASK + NIBBLE_MASK;
    return length;
}

static void repeat(uint8_t *to, size_t distance, size_t length, size_t room)
{
    const uint8_t *from = to - distance;
    if (distance >= STRIDE && length + STRIDE <= room)
        for (size_t i = 0; i < length; i += STRIDE)
            memcpy(to + i, from + i, STRIDE);
    else
        for (size_t i = 0; i < length; i++)
            to[i] = from[i];
}

size_t sea_xpress_unpack(struct sea_bytes packed, uint8_t *out, size_t size)
{
    struct sea_cursor in = sea_cursor_of(packed);
    size_t done = 0;
    uint32_t flags = 0;
    for (unsigned flags_left = 0, spare_nibble = NO_NIBBLE; done < size;) {
        if (!flags_left) {
            flags = sea_get_u32(&in);
            flags_left = FLAG_BITS;
        }
        if (!sea_cursor_left(&in))
            break;
        if (!(flags >> --flags_left & 1)) {
            out[done++] = sea_get_u8(&in);
            continue;
        }
        unsigned match = sea_get_u16(&in), distance = (match >> LENGTH_BITS) + 1;
        uint64_t length = match & LENGTH_MASK;
        length = MIN_MATCH + (length == LENGTH_MASK ? read_long_length(&in, &spare_nibble) : length);
        if (in.is_broken || distance > done)
            break;
        size_t fitting = (size_t)SEA_MIN(length, size - done);
        repeat(out + done, distance, fitting, size - done);
        done += fitting;
    }
    return done;
}
