/* library.h: the program's MPI, whichever of three ABIs it has. No MPI header is needed to build this. */
#pragma once

#include "client/adapters/common/adapter.h"

#define SEA_MPI_DOMAIN "mpi"

/* Any argument of an MPI call. The upper half of one that holds an int is undefined. */
typedef uintptr_t word;

enum { SEA_MPI_MAX_STATUS_BYTES = 32, SEA_MPI_COUNT_ERROR = 2, SEA_MPI_OTHER_ERROR = 16 };
struct sea_mpi_status {
    _Alignas(8) char bytes[SEA_MPI_MAX_STATUS_BYTES];
};

/* clang-format off */
#define SEA_MPI_HELPERS(X) \
    X(Comm_rank) X(Comm_size) X(Comm_group) X(Comm_remote_group) X(Comm_test_inter) X(Comm_dup) X(Comm_free) \
    X(Comm_get_errhandler) X(Comm_set_errhandler) X(Errhandler_free) X(Group_size) X(Group_translate_ranks) \
    X(Group_free) X(Type_size_x) X(Get_elements_x) X(Test_cancelled) X(Query_thread) X(Publish_name) X(Lookup_name) \
    X(Send) X(Recv) X(Iprobe) X(Get_count) X(Comm_remote_size) X(Topo_test) X(Cartdim_get) X(Graph_neighbors_count) \
    X(Dist_graph_neighbors_count)
/* clang-format on */

#define SEA_AS_MPI_HELPER(name) int (*name)(word, word, word, word, word, word, word);
extern struct sea_mpi {
    word world, self, null_comm, byte, null_info, errors_return, in_place, status_ignore;
    int any_source, any_tag;
    int root, cartesian;                          /* for narrow.c, which the MPI 5 ABI never needs */
    size_t handle_bytes, status_bytes, source_at; /* a status has its tag after its source */
    int rank, size;
    uint64_t job;
    bool has_threads;
    struct sea_mpi_keys {
        sea_handle peer, tag, comm, bytes, root, collective, completes, message;
    } keys;
    SEA_MPI_HELPERS(SEA_AS_MPI_HELPER)
} sea_mpi;

/* Calls PMPI_name with up to seven words. */
#define SEA_MPI(name, ...) SEA_MPI_(name, __VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define SEA_MPI_(name, a, b, c, d, e, f, g, ...) \
    sea_mpi.name((word)(a), (word)(b), (word)(c), (word)(d), (word)(e), (word)(f), (word)(g))

/* Fills in the constants and helpers from the library that has `init`. If it is of no known ABI, says so. */
bool sea_mpi_recognise(const void *init);

static inline word sea_mpi_handle(word argument)
{
    return sea_mpi.handle_bytes == sizeof(word) ? argument : (uint32_t)argument;
}

static inline word sea_mpi_handle_at(word array, size_t index)
{
    if (!array)
        return 0;
    return sea_mpi.handle_bytes == sizeof(word) ? ((const word *)array)[index] : ((const uint32_t *)array)[index];
}
