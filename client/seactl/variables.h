/* variables.h: the environment that makes a program load the collector and find the daemon. */
#pragma once

#include "client/seactl/options.h"

struct sea_variable {
    const char *name;
    char *value;
};

#define SEA_HEAP_OPTION(target) \
    { \
        "heap", NULL, "record malloc and free too, by preloading a library", .flag = (target) \
    }

/* An stb_ds array, or NULL if the collector is not installed. */
struct sea_variable *sea_collector_variables(const char *socket_path, bool heap, struct sea_error *error);
void sea_variables_free(struct sea_variable *variables);

/* Sets them for this process and its children. */
int sea_set_collector_variables(const char *socket_path, bool heap, struct sea_error *error);
