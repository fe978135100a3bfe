/* variables.h: the environment that makes a program load the collector and find the daemon. */
#pragma once

#include "client/seactl/environment/adapters.h"

struct sea_variable {
    const char *name;
    char *value;
};

/* With it, the collector records into a folder and not to the daemon. */
#define SEA_DIVERTING_VARIABLE "INTEL_SEA_SAVE_TO"

/* The path of one of ours, or NULL if it is not installed. */
char *sea_find_library(const char *name);

/* An stb_ds array, or NULL if the collector is not installed. `adapters` may be NULL, for none at all. */
struct sea_variable *sea_collector_variables(const char *socket_path, const struct sea_adapter_choice *adapters,
                                             struct sea_error *error);
/* The same for a service or a container, to which this process's own variables mean nothing. A container has our
 * files at other paths. */
struct sea_variable *sea_variables_for_others(const char *socket_path, bool is_container,
                                              const struct sea_adapter_choice *adapters, struct sea_error *error);
void sea_variables_free(struct sea_variable *variables);

/* Sets them for this process and its children, unless the command could not start with them. */
int sea_set_collector_variables(const char *socket_path, const char *command, const struct sea_adapter_choice *adapters,
                                struct sea_error *error);
/* After that: sets the old variable too, if the command needs it and no other tool is named. */
void sea_set_kokkos_variable(char *const *command);

/* By the file's name alone. */
bool sea_is_collector(const char *path);
/* Makes this process's children sample themselves, as the daemon's setting says. */
int sea_set_timer_variables(const char *timer_setting, struct sea_error *error);
