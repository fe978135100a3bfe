/* Collectives, and the other calls that match no single message. */
#include "client/adapters/mpi/call.h"

#include "client/adapters/common/hash.h"

#include <stdlib.h>

/* What this rank puts in. */
static uint64_t bytes_of(struct sea_mpi_call *call, const struct sea_comm *comm)
{
    if (!find(call, 't') || (find(call, 'b') && get(call, 'b') == sea_mpi.in_place) || (comm && comm->is_inter))
        return 0;
    bool is_long = call->function->has_long_counts && !call->function->is_narrowed;
    int64_t count = count_at(call, 'n') + (comm ? count_at(call, 'x') * comm->size : 0);
    for (int i = 0; comm && get(call, 'v') && i < comm->size; i++)
        count += is_long ? ((const int64_t *)get(call, 'v'))[i] : ((const int *)get(call, 'v'))[i];
    return bytes_in(call, count);
}

static uint64_t next_collective(struct sea_comm *comm)
{
    return sea_hash_pair(sea_mpi.job + comm->id, ++comm->collectives);
}

static void describe(struct sea_mpi_call *call, const struct sea_comm *comm, uint64_t collective)
{
    struct sea_mpi_arguments arguments = { 0 };
    int root = find(call, 'o') ? sea_world_rank(comm, (int)get(call, 'o')) : -1;
    int peer = find(call, 'q') ? sea_world_rank(comm, (int)get(call, 'q')) : -1;
    uint64_t bytes = bytes_of(call, comm), id = comm ? comm->id : 0;
    put_if(&arguments, id, sea_mpi.keys.comm, (int64_t)id);
    put_if(&arguments, bytes, sea_mpi.keys.bytes, (int64_t)bytes);
    put_if(&arguments, root >= 0, sea_mpi.keys.root, root);
    put_if(&arguments, peer >= 0, sea_mpi.keys.peer, peer);
    put_if(&arguments, collective, sea_mpi.keys.collective, (int64_t)collective);
    if (arguments.count)
        sea_arguments(arguments.items, arguments.count);
}

/* Takes the arrays. */
static void finish(struct sea_mpi_call *call, struct sea_comm *comm, void *arrays)
{
    bool is_persistent = call->function->role == PREPARE_COLLECTIVE;
    uint64_t collective = comm && call->function->role != PLAIN ? next_collective(comm) : 0;
    describe(call, comm, is_persistent ? 0 : collective);
    if (find(call, 'r')) /* MPI may read the arrays for as long as the request lasts */
        sea_request_keep(sea_mpi_handle_at(get(call, 'r'), 0),
                         &(struct sea_transfer){ comm, .collective = collective, .arrays = arrays,
                                                 .is_persistent = is_persistent, .is_active = !is_persistent });
    else
        free(arrays);
    if (find(call, 'w'))
        sea_comm_add(sea_mpi_handle_at(get(call, 'w'), 0));
    if (find(call, 'W') && comm)
        sea_window_add(sea_mpi_handle_at(get(call, 'W'), 0), comm, collective);
}

int sea_mpi_describe(struct sea_mpi_call *call)
{
    sea_mpi_lock();
    struct sea_comm *comm = sea_comm_hold(find(call, 'c') ? sea_comm_of(sea_mpi_handle(get(call, 'c')))
                                                          : sea_window_of(sea_mpi_handle(get(call, 'X'))));
    sea_mpi_unlock();
    void *arrays = NULL;
    int result =
        call->function->is_narrowed && !sea_mpi_narrow_arrays(call, &arrays) ? SEA_MPI_COUNT_ERROR : go_on(call);
    sea_mpi_lock();
    if (result)
        free(arrays);
    else
        finish(call, comm, arrays);
    sea_comm_release(comm);
    sea_mpi_unlock();
    return result;
}

int sea_mpi_free(struct sea_mpi_call *call)
{
    word handle = sea_mpi_handle_at(get(call, 'w') | get(call, 'W'), 0);
    sea_mpi_lock();
    struct sea_comm *window = call->function->role == FREE_WINDOW ? sea_window_of(handle) : NULL;
    if (window)
        describe(call, window, next_collective(window));
    sea_comm_forget(handle);
    sea_mpi_unlock();
    return go_on(call);
}
