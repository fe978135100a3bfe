/* The daemon's side of proto/spliced.h. */
#include "proto/spliced.h"
#include "daemon/os/os.h"
#include "daemon/os/peer.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

static bool has_ended(const struct sea_peer *peer, int socket_fd)
{
    struct sea_peer watched = *peer;
    sea_peer_watch(&watched, socket_fd);
    bool is_alive = sea_peer_is_alive(&watched);
    if (watched.exit_fd != peer->exit_fd)
        sea_os_close(watched.exit_fd);
    return !is_alive;
}

static bool receive_part(int socket_fd, char *memory, struct sea_spliced_part part)
{
    int attached_fd = -1;
    ssize_t received = sea_os_receive(socket_fd, memory + part.offset, part.bytes, &attached_fd);
    sea_os_close(attached_fd);
    return received == (ssize_t)part.bytes;
}

/* A kernel that copies the pages would show a process without events. */
static bool is_whole(const struct sea_control *control)
{
    return control->features & SEA_HAS_SPLICED && control->definition_bytes <= SEA_SPLICED_DEFINITION_BYTES;
}

int sea_os_receive_spliced(const struct sea_offer *offer)
{
    const struct sea_layout *layout = &offer->layout;
    if (!has_ended(offer->peer, offer->socket_fd))
        return -1;
    int fd = memfd_create("seatrace-spliced", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    char *memory = ftruncate(fd, (off_t)layout->size) < 0
                       ? MAP_FAILED
                       : mmap(NULL, layout->size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    bool is_taken = memory != MAP_FAILED && fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0;
    for (int i = 0; is_taken && i < SEA_SPLICED_PARTS; i++)
        is_taken = receive_part(offer->socket_fd, memory, sea_spliced_part(layout, i));
    is_taken = is_taken && is_whole((const struct sea_control *)memory);
    if (memory != MAP_FAILED)
        munmap(memory, layout->size);
    if (is_taken)
        return fd;
    sea_os_close(fd);
    return -1;
}
