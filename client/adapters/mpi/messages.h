/* messages.h: ids for messages and collectives, with nothing added to what the ranks send. MPI keeps the order of the
 * messages with one communicator, source, destination and tag, so both ends can count them. */
#pragma once

#include "client/adapters/mpi/library.h"

struct sea_comm {
    uint64_t id; /* the same in all its members */
    uint64_t collectives;
    unsigned references, wildcards /* receives with one, which have not completed */;
    bool is_inter;
    int size;
    int ranks[]; /* in MPI_COMM_WORLD, of those that it sends to */
};

/* A send or a receive. */
struct sea_transfer {
    struct sea_comm *comm;
    int peer, tag; /* as the program gave them */
    uint64_t bytes;
    uint64_t channel, number; /* of a receive whose place in the order is known; otherwise 0 */
    bool is_send, is_persistent, is_active, is_cancelled;
};

/* All else here needs this lock. */
void sea_mpi_lock(void);
void sea_mpi_unlock(void);

/* NULL for MPI_COMM_NULL. Each member must add a new communicator, in the same order as the others. */
struct sea_comm *sea_comm_add(word handle);
struct sea_comm *sea_comm_of(word handle);
void sea_comm_forget(word handle);
/* -1 for MPI_PROC_NULL, a wildcard or a process of another job. */
int sea_world_rank(const struct sea_comm *comm, int rank);

/* Reports a send, or gives a receive its place. */
void sea_transfer_start(struct sea_transfer *transfer);
/* Reports a receive, and makes its peer, tag and bytes those of the message. A NULL status is for one that failed. */
void sea_transfer_finish(struct sea_transfer *transfer, const void *status);

/* The transfers that have a request. One that is kept holds its communicator. */
void sea_request_keep(word request, const struct sea_transfer *transfer);
struct sea_transfer *sea_request_find(word request);
void sea_request_forget(word request, struct sea_transfer *transfer);
