/* xpress.h: unpacks the "plain LZ77" of [MS-XCA], with which ETW compresses buffers.
 * Debian 12's libraries do not fit. wimlib has only the Huffman variant. libfwnt refuses a match of over 32 KiB,
 * misreads one with a 32-bit length, and after an error does not tell how much of a damaged buffer it has unpacked. */
#pragma once

#include "formats/etw/event.h"

/* Returns how many bytes it wrote: less than `size` if the input is cut short or damaged. */
size_t sea_xpress_unpack(struct sea_bytes packed, uint8_t *out, size_t size);
