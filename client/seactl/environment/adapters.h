/* adapters.h: --with and its kin, which load adapters into a program through its environment. */
#pragma once

#include "client/seactl/cli/options.h"
#include "storage/read/reader.h"

struct sea_adapter_choice {
    char **lists, **includes, **excludes; /* stb_ds arrays, as typed */
    bool heap, keeps_all_calls;
};

/* One thing to load. An adapter that needs several has a row for each. */
/* Kokkos reads only the old one before 3.7. Later ones warn of it, and stop if the two differ, so it is set unasked
 * only for a command that is seen to need it. */
#define SEA_KOKKOS_VARIABLE "KOKKOS_TOOLS_LIBS"
#define SEA_OLD_KOKKOS_VARIABLE "KOKKOS_PROFILE_LIBRARY"

struct sea_adapter {
    const char *name;
    const char *file;      /* in the folder of libraries */
    const char *variable;  /* that names it */
    bool is_list;          /* the variable has paths with colons between them, and ours goes first */
    bool is_default;       /* loaded unasked, if it is installed and the user has not set the variable */
    bool traces_calls;     /* --include, --exclude and --no-mute are for it */
    const char *filter;    /* preloaded in place of the file, if it is installed; it loads that only under glibc */
    const char *alias;     /* another variable with which the user may have named a tool */
    const char *if_silent; /* the likely cause, if a recording has nothing in the domain of the adapter's name */
};

/* The rows for sea_option.table, which store into `choice`. */
const struct sea_option *sea_adapter_options(struct sea_adapter_choice *choice);
/* Exits on wrong usage. */
void sea_check_adapter_choice(const struct sea_command *command, const struct sea_adapter_choice *choice);
void sea_adapter_choice_free(struct sea_adapter_choice *choice);

/* Every row; the last has no name. */
extern const struct sea_adapter sea_adapters[];
bool sea_adapter_is_chosen(const struct sea_adapter_choice *choice, const struct sea_adapter *adapter);
/* `status` is the recorded command's. */
void sea_explain_silent_adapters(const struct sea_adapter_choice *choice, struct sea_reader *recording, int status);
/* The libraries that --with names by a path, for sea_free_texts(). */
char **sea_own_adapters(const struct sea_adapter_choice *choice);
