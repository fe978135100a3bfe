/* The input is a change to an honest hello, and then whatever follows it on the socket. */
#include "tests/fuzz/daemon.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    keep_recording();
    struct sea_hello hello = honest_hello();
    size_t bytes = data[0] & 1 ? size - 1 : SEA_MAX(size - 1, sizeof(hello));
    uint8_t *message = sea_zalloc(size + sizeof(hello));
    memcpy(message, &hello, sizeof(hello));
    for (size_t i = 1; i < size; i++)
        message[i - 1] ^= data[i];
    int attached_fd = data[0] & 2 ? -1 : data[0] & 4 ? memfd_create("unsealed", 0) : make_region();
    hang_up(send_to_daemon(message, bytes, attached_fd));
    sea_os_close(attached_fd);
    free(message);
    return 0;
}
