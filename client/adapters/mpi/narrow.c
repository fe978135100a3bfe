/* A program that asks the loader for NAME_c, as mpi4py does, finds ours even where its MPI has only NAME. */
#include "client/adapters/mpi/call.h"

#include <stdlib.h>

enum { DISTRIBUTED_GRAPH = 3 };

struct lengths {
    int sent, others;
};

static struct lengths count_neighbors(word comm, int rank)
{
    int topology = 0, in = 0, out = 0, is_weighted;
    SEA_MPI(Topo_test, comm, &topology);
    if (topology == DISTRIBUTED_GRAPH) {
        SEA_MPI(Dist_graph_neighbors_count, comm, &in, &out, &is_weighted);
        return (struct lengths){ out, in };
    }
    if (topology == sea_mpi.cartesian && !SEA_MPI(Cartdim_get, comm, &in))
        in *= 2;
    else if (topology > 0)
        SEA_MPI(Graph_neighbors_count, comm, rank, &in);
    return (struct lengths){ in, in };
}

/* 0 for the arrays that MPI does not read on this rank, which may be anything. */
static struct lengths lengths_of(struct sea_mpi_call *call)
{
    word comm = get(call, 'c');
    int rank = 0, size = 0, is_inter = 0;
    SEA_MPI(Comm_rank, comm, &rank);
    if (strstr(call->function->name, "eighbor_"))
        return count_neighbors(comm, rank);
    SEA_MPI(Comm_test_inter, comm, &is_inter);
    if (find(call, 'o') && (int)get(call, 'o') != (is_inter ? sea_mpi.root : rank))
        return (struct lengths){ 0 };
    if (is_inter && find(call, 'V'))
        SEA_MPI(Comm_remote_size, comm, &size);
    else
        SEA_MPI(Comm_size, comm, &size);
    return (struct lengths){ find(call, 'b') && get(call, 'b') == sea_mpi.in_place ? 0 : size, size };
}

bool sea_mpi_narrow_arrays(struct sea_mpi_call *call, void **block)
{
    if (!find(call, 'v') && !find(call, 'V'))
        return true;
    struct lengths lengths = lengths_of(call);
    int *narrow = *block = calloc(2 * ((size_t)lengths.sent + (size_t)lengths.others) + 1, sizeof(int));
    for (const char *letter = "vyVY"; narrow && *letter; letter++) {
        const int64_t *wide = (const int64_t *)get(call, *letter);
        if (!wide)
            continue;
        *find(call, *letter) = (word)narrow;
        for (int i = 0; i < (*letter >= 'a' ? lengths.sent : lengths.others); i++)
            if ((*narrow++ = (int)wide[i]) != wide[i])
                return false;
    }
    return narrow;
}
