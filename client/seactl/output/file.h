/* file.h: a file that appears whole or not at all. Pipes, devices and "-" are written as they are. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdio.h>

struct sea_output {
    FILE *stream;
    char *path;
    char *partial; /* where it is until it is complete; NULL for a stream */
};

int sea_output_open(struct sea_output *output, const char *path, struct sea_error *error);
/* Closes and removes `partial`, for another to create. */
void sea_output_vacate(struct sea_output *output);
/* Either of these releases it. */
int sea_output_commit(struct sea_output *output, struct sea_error *error);
void sea_output_abandon(struct sea_output *output);
