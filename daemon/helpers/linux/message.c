#include "daemon/helpers/linux/message.h"

#include "base/memory.h"

#include <sys/socket.h>
#include <unistd.h>

void sea_message_append(char **out, uint32_t type, const void *head, size_t head_bytes, const void *tail,
                        size_t tail_bytes)
{
    const struct sea_helper_message message = { type, (uint32_t)(head_bytes + tail_bytes) };
    sea_append(out, &message, sizeof(message));
    sea_append(out, head, head_bytes);
    sea_append(out, tail, tail_bytes);
    sea_append(out, &(uint64_t){ 0 }, -message.bytes % 8);
}

void sea_helper_receive(struct sea_helper_message *message, void *body, size_t capacity, int *fd)
{
    if (sea_receive_with_fd(STDIN_FILENO, message, sizeof(*message), fd, MSG_WAITALL) != sizeof(*message))
        _exit(EXIT_SUCCESS);
    size_t bytes = sea_message_size(message) - sizeof(*message);
    if (bytes > capacity || (bytes && recv(STDIN_FILENO, body, bytes, MSG_WAITALL) != (ssize_t)bytes))
        _exit(EXIT_FAILURE);
}

void sea_helper_flush(char *messages)
{
    for (size_t done = 0; done < arrlenu(messages);) {
        ssize_t sent = sea_send_with_fd(STDIN_FILENO, messages + done, arrlenu(messages) - done, -1, 0);
        if (sent < 0)
            _exit(EXIT_SUCCESS);
        done += (size_t)sent;
    }
    sea_array_clear(messages);
}
