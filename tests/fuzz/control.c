/* The input is two requests, so that one can act on the session that the other starts. */
#include "tests/fuzz/daemon.h"

enum { NOBODY = 65534 };

static void request(const uint8_t *data, size_t size)
{
    static const uint8_t version[] = { 0x08, SEA__CTL__PROTOCOL__PROTOCOL_VERSION };
    size_t body = sizeof(version) + size;
    uint8_t *message = sea_zalloc(SEA_FRAME_HEADER_BYTES + body);
    for (size_t i = 0; i < SEA_FRAME_HEADER_BYTES; i++)
        message[i] = (uint8_t)(body >> 8 * i);
    memcpy(message + SEA_FRAME_HEADER_BYTES, version, sizeof(version));
    memcpy(message + SEA_FRAME_HEADER_BYTES + sizeof(version), data, size);
    int fd = send_to_daemon(message, SEA_FRAME_HEADER_BYTES + body, -1);
    while (recv(fd, message, 1, 0) < 0)
        uv_run(&fuzzed.loop, UV_RUN_NOWAIT);
    hang_up(fd);
    free(message);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size || data[0] >= size)
        return 0;
    /* As root, a random request could trace the machine's kernel. */
    bool is_root = geteuid() == 0;
    MUST(!is_root || seteuid(NOBODY) == 0);
    open_daemon();
    request(data + 1, data[0]);
    request(data + 1 + data[0], size - 1 - data[0]);
    close_daemon();
    MUST(!is_root || seteuid(0) == 0);
    return 0;
}
