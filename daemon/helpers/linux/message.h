/* message.h: what the daemon and a helper program say to each other, over a stream socket that is the helper's standard
 * input. A helper parses strangers' files, so the daemon checks all that it says. */
#pragma once

#include "base/linux/descriptors.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SEA_MAX_MESSAGE_BYTES = 1 << 20 };

/* Its body follows, padded to a multiple of 8 bytes. */
struct sea_helper_message {
    uint32_t type, bytes;
};

static inline size_t sea_message_size(const struct sea_helper_message *message)
{
    return sizeof(*message) + ((size_t)message->bytes + 7) / 8 * 8;
}

/* Appends a message, whose body has two parts, to an stb_ds array. */
void sea_message_append(char **out, uint32_t type, const void *head, size_t head_bytes, const void *tail,
                        size_t tail_bytes);

/* For the helper's side. Both block, and end the program once the daemon has closed its end. */
void sea_helper_receive(struct sea_helper_message *message, void *body, size_t capacity, int *fd);
/* Empties the array. */
void sea_helper_flush(char *messages);
