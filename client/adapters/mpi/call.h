/* call.h: one call of MPI, whose arguments are found by the letters of functions.h. */
#pragma once

#include "client/adapters/mpi/messages.h"

enum { SEA_MPI_MAX_ARGUMENTS = 12 };
enum sea_mpi_role {
    PLAIN,
    START,
    FINISH,
    TRANSFER,
    PREPARE,
    RESTART,
    CANCEL,
    FREE_REQUEST,
    COMPLETE,
    COLLECTIVE,
    PREPARE_COLLECTIVE,
    FREE_COMM,
    FREE_WINDOW,
};

struct sea_mpi_function {
    const char *name, *symbol, *letters;
    enum sea_mpi_role role;
    sea_region_kind kind;
    bool has_long_counts, is_narrowed; /* the second if the program's MPI has it only with int counts */
    void *_Atomic next;
    sea_handle slice;
    uint8_t places['z' - 'G' + 1]; /* of each letter among the arguments, from 1 */
};

struct sea_mpi_call {
    struct sea_mpi_function *function;
    word arguments[1 + SEA_MPI_MAX_ARGUMENTS]; /* after a 0, which stands for any that the function lacks */
};

static inline word *find(struct sea_mpi_call *call, char letter)
{
    size_t place = call->function->places[letter - 'G'];
    return place ? &call->arguments[place] : NULL;
}

static inline word get(const struct sea_mpi_call *call, char letter)
{
    return call->arguments[call->function->places[letter - 'G']];
}

static inline int go_on(const struct sea_mpi_call *call)
{
    const word *a = call->arguments + 1;
    int (*next)(word, word, word, word, word, word, word, word, word, word, word, word) = call->function->next;
    return next(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11]);
}

static inline int64_t count_at(const struct sea_mpi_call *call, char letter)
{
    return call->function->has_long_counts ? (int64_t)get(call, letter) : (int)get(call, letter);
}

/* Of so many elements of the call's type, which is looked at only where MPI does so too. */
static inline uint64_t bytes_in(const struct sea_mpi_call *call, int64_t count)
{
    int64_t size = 0;
    if (count > 0)
        SEA_MPI(Type_size_x, get(call, 't'), &size);
    return size > 0 ? (uint64_t)count * (uint64_t)size : 0;
}

struct sea_mpi_arguments {
    size_t count;
    sea_argument items[5];
};

static inline void put_if(struct sea_mpi_arguments *arguments, bool is_known, sea_handle key, int64_t value)
{
    if (is_known)
        arguments->items[arguments->count++] = (sea_argument){ key, sea_of_int(value) };
}

/* Each makes the call, describes it, and returns what it returned. */
typedef int sea_mpi_action(struct sea_mpi_call *call);
sea_mpi_action sea_mpi_describe, sea_mpi_free; /* collectives.c */
/* transfers.c. The first begins and ends the call's slice itself. The last leaves one message's id to its caller. */
sea_mpi_action sea_mpi_transfer, sea_mpi_change_requests;
int sea_mpi_complete(struct sea_mpi_call *call, uint64_t *received);

/* narrow.c. Replaces the call's arrays of 64-bit numbers with arrays of int, which lie in `*block` for the caller to
 * free. False if one does not fit. */
bool sea_mpi_narrow_arrays(struct sea_mpi_call *call, void **block);
