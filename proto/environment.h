/* environment.h: what the collector, the daemon and seactl all read from the environment. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SEA_MAX_ENDPOINTS = 2, SEA_ENDPOINT_BYTES = 108 };

/* A place where a daemon may listen. */
struct sea_endpoint {
    char path[SEA_ENDPOINT_BYTES];
    bool must_be_own; /* anyone may have made the per-user folder, so its daemon has to be the user's */
};

/* Fills `out` in order of preference and returns how many; 0 if SEATRACE_SOCKET is too long for a socket. */
size_t sea_find_endpoints(struct sea_endpoint out[SEA_MAX_ENDPOINTS]);

/* Returns a non-blocking, close-on-exec connection, or a negative errno. */
int sea_endpoint_connect(const struct sea_endpoint *endpoint);

/* This process's MPI or Slurm rank, or -1. */
int32_t sea_find_rank(void);
