/* spliced.h: how a process hands over its events when no more descriptors may be in flight. For Linux.
 *
 * Its hello says SEA_HELLO_SPLICED, and it then sends the start of each part of its region with sendfile(). The socket
 * holds those pages themselves, not a copy, so it has all that the process writes later, however that ends. The daemon
 * can read them only once, and so takes them only from a process that has ended. */
#pragma once

#include "proto/region.h"

/* Together they fit a socket's default buffer. */
enum {
    SEA_SPLICED_SLOTS = 8,
    SEA_SPLICED_BLOCKS = 8,
    SEA_SPLICED_DEFINITION_BYTES = 2 * SEA_BLOCK_BYTES,
    SEA_SPLICED_PARTS = 4,
};
_Static_assert(sizeof(struct sea_control) <= SEA_SLOT_BYTES, "all of the control block is sent");

struct sea_spliced_part {
    size_t offset, bytes;
};

/* In the order in which they are sent. */
static inline struct sea_spliced_part sea_spliced_part(const struct sea_layout *layout, int index)
{
    return (struct sea_spliced_part[SEA_SPLICED_PARTS]){
        { 0, SEA_SLOT_BYTES },
        { layout->slots, (size_t)SEA_SPLICED_SLOTS * SEA_SLOT_BYTES },
        { layout->definitions, SEA_SPLICED_DEFINITION_BYTES },
        { layout->blocks, (size_t)SEA_SPLICED_BLOCKS * SEA_BLOCK_BYTES },
    }[index];
}
