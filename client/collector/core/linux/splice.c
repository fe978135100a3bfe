/* The process's side of proto/spliced.h.
 *
 * A process first waits up to 2 s for a place among the 768 descriptors. It then leaves 196 KiB, which hold 16,000 task
 * events of 8 threads and 32 KiB of names. One with more names, or that still runs when the daemon goes on, has a
 * no_connection loss and connects again. */
#include "client/collector/core/os.h"
#include "proto/spliced.h"

#include <sys/sendfile.h>
#include <sys/socket.h>
#include <time.h>

/* Of a page that has never been written, the socket would get the system's page of zeros. */
static bool fill(struct sea_own_region *region, struct sea_spliced_part part)
{
    for (size_t offset = part.offset; offset < part.offset + part.bytes; offset += SEA_SLOT_BYTES) {
        if (!sea_os_region_extend(region, offset))
            return false;
        volatile char *byte = sea_os_region_at(region, offset);
        *byte = *byte;
    }
    return true;
}

/* sendfile() has no way to do without SIGPIPE, but the process lock has blocked that, so it can be taken back. */
static bool send_part(int socket, int region_fd, struct sea_spliced_part part)
{
    sigset_t signals;
    sigpending(&signals);
    bool was_pending = sigismember(&signals, SIGPIPE);
    if (sendfile(socket, region_fd, &(off_t){ (off_t)part.offset }, part.bytes) == (ssize_t)part.bytes)
        return true;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    if (!was_pending)
        sigtimedwait(&signals, NULL, &(struct timespec){ 0 });
    return false;
}

void sea_os_region_splice(struct sea_own_region *region, int region_fd, const struct sea_channel *channel)
{
    const int room = 2 * SEA_SPLICED_BLOCKS * SEA_BLOCK_BYTES;
    bool is_sent =
        sea_os_channel_is_ours(channel) && !setsockopt(channel->fd, SOL_SOCKET, SO_SNDBUF, &room, sizeof(room));
    for (int i = 0; is_sent && i < SEA_SPLICED_PARTS; i++) {
        struct sea_spliced_part part = sea_spliced_part(&region->layout, i);
        is_sent = fill(region, part) && send_part(channel->fd, region_fd, part);
    }
    region->layout.slot_count = SEA_SPLICED_SLOTS;
    region->layout.block_count = SEA_SPLICED_BLOCKS;
    if (is_sent)
        region->control->features |= SEA_HAS_SPLICED;
}
