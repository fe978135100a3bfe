/* platform.h: the processor and the C library that a file was built for, which a collector must share with a program.
 */
#pragma once

#include <stdbool.h>

struct sea_platform {
    unsigned machine; /* ELF's number for it; 0 if the file is not ELF or cannot be read */
    bool is_32_bit, is_musl;
};

struct sea_platform sea_platform_of(const char *path);
/* Whether the command, found as exec would find it, needs the collector for musl. A script's interpreter decides. */
bool sea_needs_musl_collector(const char *command);
/* Whether any word of the command, as after mpirun, is a program with a Kokkos that lacks KOKKOS_TOOLS_LIBS. */
bool sea_starts_old_kokkos(char *const *command);

/* Linux only. */

/* Never NULL: a name that is not on the PATH is taken to be in the current folder. */
char *sea_find_on_path(const char *name);
/* The paths of the libraries that ldd finds for a program, as an stb_ds array for sea_free_texts(). */
char **sea_linked_libraries(const char *path);
/* As in "x86-64 with musl". */
char *sea_platform_name(struct sea_platform platform);
