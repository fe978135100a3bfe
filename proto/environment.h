/* environment.h: what the collector, the daemon and seactl all read from the environment. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define SEA_ANSWER_TIMEOUT_VARIABLE "SEATRACE_ANSWER_TIMEOUT_MS"

enum { SEA_MAX_ENDPOINTS = 2, SEA_ENDPOINT_BYTES = 108 };

/* A place where a daemon may listen. */
struct sea_endpoint {
    char path[SEA_ENDPOINT_BYTES];
    bool must_be_own; /* anyone may have made the per-user folder, so its daemon has to be the user's */
};

/* Fills `out` in order of preference and returns how many; 0 if SEATRACE_SOCKET is too long for a socket. */
size_t sea_find_endpoints(struct sea_endpoint out[SEA_MAX_ENDPOINTS]);

/* Returns a non-blocking, close-on-exec connection, or a negative errno: -EAGAIN if the daemon is too busy, and
 * -EPERM if whoever listens is not to be trusted. On Windows it is an overlapped pipe: see windows/pipe.h. */
int sea_endpoint_connect(const struct sea_endpoint *endpoint);

/* The commands that start a daemon, for a message. */
const char *sea_ways_to_start(void);

/* False if it is not set, is empty or does not fit. */
bool sea_find_variable(const char *name, char *value, size_t capacity);

/* The variable's value as a whole number, or -1. */
static inline int32_t sea_find_count(const char *name)
{
    char text[32], *end;
    if (!sea_find_variable(name, text, sizeof(text)))
        return -1;
    long count = strtol(text, &end, 10);
    return !*end && count >= 0 && count < INT32_MAX ? (int32_t)count : -1;
}

/* This process's MPI or Slurm rank, or -1. */
static inline int32_t sea_find_rank(void)
{
    static const char *const names[] = { "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID" };
    int32_t rank = -1;
    for (size_t i = 0; rank < 0 && i < sizeof(names) / sizeof(*names); i++)
        rank = sea_find_count(names[i]);
    return rank;
}
