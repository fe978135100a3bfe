/* messages.h: ids for messages and collectives, with nothing added to what the ranks send. MPI keeps the order of the
 * messages with one communicator, source, destination and tag, so both ends can count them.
 *
 * That takes up to 64 bytes for each such combination. Receives that are posted behind a wildcard, or with
 * MPI_THREAD_MULTIPLE behind a blocking receive, are matched in the order in which they complete. A partitioned
 * transfer is one message, which is sent at MPI_Start. */
#pragma once

#include "client/adapters/mpi/library.h"

#include <pthread.h>

/* A communicator, or a window's copy of one. */
struct sea_comm {
    uint64_t id; /* the same in all its members */
    uint64_t collectives;
    unsigned references, unplaced /* receives that get their number when they complete */;
    bool is_inter;
    int size;
    int ranks[]; /* in MPI_COMM_WORLD, of those that it sends to */
};

/* A send, a receive, or a collective that has a request. */
struct sea_transfer {
    struct sea_comm *comm;
    int peer, tag; /* as the program gave them */
    uint64_t bytes;
    uint64_t channel, number; /* of a receive whose place in the order is known; otherwise 0 */
    uint64_t collective;      /* its id, which changes with each start */
    void *arrays;             /* freed with the request */
    uint32_t partitioning;    /* which of its channel's partitioned requests it is, from 1 */
    bool is_send, is_persistent, is_active, is_unplaced, is_cancelled;
    /* A call is completing it. MPI may by now have given its handle to another request, or gives it to several. */
    bool is_awaited;
};

/* All else here needs this lock. */
extern pthread_mutex_t sea_mpi_mutex;

static inline void sea_mpi_lock(void)
{
    if (sea_mpi.has_threads)
        pthread_mutex_lock(&sea_mpi_mutex);
}

static inline void sea_mpi_unlock(void)
{
    if (sea_mpi.has_threads)
        pthread_mutex_unlock(&sea_mpi_mutex);
}

/* NULL for MPI_COMM_NULL. Each member must add a new communicator, in the same order as the others. */
struct sea_comm *sea_comm_add(word handle);
struct sea_comm *sea_comm_of(word handle);
void sea_window_add(word handle, const struct sea_comm *comm, uint64_t id);
struct sea_comm *sea_window_of(word handle); /* NULL if it was not added */
void sea_comm_forget(word handle);           /* or a window */

/* A call that gives up the lock holds its communicator, which another thread may free meanwhile. Both accept NULL. */
static inline struct sea_comm *sea_comm_hold(struct sea_comm *comm)
{
    if (comm)
        comm->references++;
    return comm;
}

void sea_comm_release(struct sea_comm *comm);

/* -1 for MPI_PROC_NULL, a wildcard or a process of another job. */
static inline int sea_world_rank(const struct sea_comm *comm, int rank)
{
    return comm && rank >= 0 && rank < comm->size && comm->ranks[rank] >= 0 ? comm->ranks[rank] : -1;
}

/* Partitioned requests match each other, in the order in which they were made. */
void sea_transfer_partition(struct sea_transfer *transfer);
/* Reports a collective, or gives a message its place. Returns the id of a message that is sent, or 0. */
uint64_t sea_transfer_start(struct sea_transfer *transfer, bool blocks);
/* Reports a collective. Returns the id of a message that has come, or 0. A NULL status is for one that failed. With
 * `describes`, it makes the peer, the tag and the bytes those of the message. */
uint64_t sea_transfer_finish(struct sea_transfer *transfer, const void *status, bool describes);

/* The transfers that have a request. One that is kept holds its communicator. */
void sea_request_keep(word request, const struct sea_transfer *transfer);
struct sea_transfer *sea_request_find(word request);
void sea_request_forget(word request, struct sea_transfer *transfer);
