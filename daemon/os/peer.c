#include "daemon/os/peer.h"

#include "base/memory.h"
#include "daemon/os/os.h"

void sea_peer_release(struct sea_peer *peer)
{
    sea_os_close(peer->exit_fd);
    char *texts[] = { peer->process.name, peer->process.cmdline, peer->process.host, peer->process.cgroup,
                      peer->process.unit };
    for (size_t i = 0; i < SEA_COUNT(texts); i++)
        free(texts[i]);
    sea_map_clear(&peer->thread_ids);
    sea_map_clear(&peer->seen_threads);
    *peer = (struct sea_peer){ .exit_fd = -1 };
}

void sea_peer_replace_text(char **text, char *fresh, bool is_valid)
{
    if (is_valid && fresh && *fresh) {
        free(*text);
        *text = fresh;
    } else {
        free(fresh);
    }
}
