#include "client/adapters/mpi/library.h"

#include "client/adapters/common/next.h"

#include <dlfcn.h>

enum { MAX_VERSION_BYTES = 16384 };

struct sea_mpi sea_mpi;

/* A program may have its own copy of such an object, which the library then uses too. */
static word object_named(const char *name, const void *init)
{
    void *object = dlsym(RTLD_DEFAULT, name);
    return (word)(object ? object : sea_find_beside(name, init));
}

static bool choose_abi(const void *init, char *version)
{
    int (*get_abi)(int *, int *) = sea_find_beside("PMPI_Abi_get_version", init);
    int (*get_version)(char *, int *) = sea_find_beside("PMPI_Get_library_version", init);
    int major = -1, minor, length;
    if (get_abi)
        get_abi(&major, &minor);
    if (get_version)
        get_version(version, &length);
    if (major == 1)
        sea_mpi = (struct sea_mpi){ 0x101,
                                    0x102,
                                    0x100,
                                    0x247,
                                    0x130,
                                    0x143,
                                    .in_place = 1,
                                    .any_source = -1,
                                    .any_tag = -2,
                                    .handle_bytes = 8,
                                    .status_bytes = 32 };
    else if (major < 0 && sea_find_beside("ompi_mpi_comm_world", init))
        sea_mpi = (struct sea_mpi){ object_named("ompi_mpi_comm_world", init),
                                    object_named("ompi_mpi_comm_self", init),
                                    object_named("ompi_mpi_comm_null", init),
                                    object_named("ompi_mpi_byte", init),
                                    object_named("ompi_mpi_info_null", init),
                                    object_named("ompi_mpi_errors_return", init),
                                    .in_place = 1,
                                    .any_source = -1,
                                    .any_tag = -1,
                                    .root = -4,
                                    .cartesian = 1,
                                    .handle_bytes = 8,
                                    .status_bytes = 24 };
    else if (major < 0 && (strstr(version, "MPICH") || strstr(version, "MVAPICH") || strstr(version, "Intel(R) MPI")))
        sea_mpi = (struct sea_mpi){ 0x44000000,       0x44000001,    0x04000000,           0x4c00010d,
                                    0x1c000000,       0x54000001,    .in_place = (word)-1, .status_ignore = 1,
                                    .any_source = -2, .any_tag = -1, .handle_bytes = 4,    .status_bytes = 20,
                                    .source_at = 8,   .root = -3,    .cartesian = 2 };
    return sea_mpi.world;
}

bool sea_mpi_recognise(const void *init)
{
    static char version[MAX_VERSION_BYTES] = "of no name";
    bool is_known = choose_abi(init, version);
#define AS_LOOKUP(name) is_known = is_known && (sea_mpi.name = sea_find_beside("PMPI_" #name, init));
    SEA_MPI_HELPERS(AS_LOOKUP)
    if (!is_known)
        sea_adapter_say("its MPI (%.*s) is not traced, as it is no MPI 3 with Open MPI's, MPICH's or the standard ABI",
                        (int)strcspn(version, "\n,"), version);
    return is_known;
}
