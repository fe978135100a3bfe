/* peer.h: who is at the other end of a connection, as the kernel tells it. */
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "base/process.h"

#include <stdbool.h>

enum { SEA_TASK_NAME_BYTES = 16 };

struct sea_peer {
    struct sea_process process; /* only pid and uid until it is described */
    bool is_privileged;         /* root, an administrator or the group seatrace: may record and read everything */
    int exit_fd;                /* readable once the process has ended; -1 if it had already */
    bool is_described;
    bool has_own_pids;       /* it is in a pid namespace below ours */
    int64_t clock_offset_ns; /* how far its monotonic clock is ahead of ours */
    struct sea_map thread_ids, seen_threads;
};

/* False for a peer that cannot be told apart from others, such as one outside our pid namespace. */
bool sea_peer_identify(struct sea_peer *peer, int socket_fd);
void sea_peer_watch(struct sea_peer *peer, int socket_fd); /* unless it is watched already */
void sea_peer_release(struct sea_peer *peer);
bool sea_peer_is_alive(const struct sea_peer *peer);
/* A number that tells a watched process from others that have had its pid, or 0 if that cannot be known. */
uint64_t sea_peer_birth(const struct sea_peer *peer);

/* Reads name, command line, cgroup, unit and namespaces anew. What cannot be read stays as it was. */
void sea_peer_describe(struct sea_peer *peer);
/* Replaces `*text` with `fresh` if that is valid and not empty, and frees the one that is not kept. */
void sea_peer_replace_text(char **text, char *fresh, bool is_valid);

/* Our number for a thread that the peer knows as `own_tid`, or 0 if it has gone. */
int32_t sea_peer_find_thread(struct sea_peer *peer, int32_t own_tid);
bool sea_peer_thread_name(const struct sea_peer *peer, int32_t tid, char name[SEA_TASK_NAME_BYTES]);

/* Reads the name of any process. Returns its parent, 0 for none, or -1 if there is no such process. */
int32_t sea_process_parent(int32_t pid, char name[SEA_TASK_NAME_BYTES]);
