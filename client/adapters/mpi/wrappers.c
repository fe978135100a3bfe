/* libseatrace-mpi.so: preloaded, it stands in front of both MPI_NAME and PMPI_NAME, as Fortran's bindings may call
 * either. What MPI or another tool calls within a traced call goes straight through. */
#include "client/adapters/common/next.h"
#include "client/adapters/mpi/call.h"
#include "client/adapters/mpi/clocks.h"
#include "client/adapters/mpi/functions.h"

static _Atomic bool is_tracing;
static SEA_THREAD_LOCAL bool is_inside;

static int start(struct sea_mpi_call *call)
{
    enum { LEAST_FOR_THREADS = 3 };
    int result = go_on(call), level = 0;
    if (result)
        return result;
    SEA_MPI(Comm_rank, sea_mpi.world, &sea_mpi.rank);
    SEA_MPI(Comm_size, sea_mpi.world, &sea_mpi.size);
    SEA_MPI(Query_thread, &level);
    sea_mpi.has_threads = level >= LEAST_FOR_THREADS;
#define KEY(name) sea_handle_of_name(SEA_MPI_DOMAIN, name)
    sea_mpi.keys = (struct sea_mpi_keys){ KEY("peer"), KEY("tag"),        KEY("comm"),      KEY("bytes"),
                                          KEY("root"), KEY("collective"), KEY("completes"), KEY("MPI message") };
    sea_global("rank", sea_of_int(sea_mpi.rank));
    sea_mpi_start_clocks();
    is_tracing = true;
    return result;
}

static int act(struct sea_mpi_call *call, uint64_t *received)
{
    switch (call->function->role) {
    case START:
        return start(call);
    case FINISH:
        is_tracing = false;
        sea_mpi_finish_clocks();
        return go_on(call);
    case RESTART:
    case CANCEL:
    case FREE_REQUEST:
        return sea_mpi_change_requests(call);
    case COMPLETE:
        return sea_mpi_complete(call, received);
    case FREE_COMM:
    case FREE_WINDOW:
        return sea_mpi_free(call);
    default:
        return sea_mpi_describe(call);
    }
}

__attribute__((noinline)) static int act_in_slice(struct sea_mpi_call *call)
{
    uint64_t received = 0;
    sea_begin(call->function->slice);
    int result = act(call, &received);
    if (received)
        sea_end_with(call->function->slice, received, NULL, 0);
    else
        sea_end(call->function->slice);
    return result;
}

/* A program that asks the loader for a function finds ours even where its MPI has none. For NAME_c it then gets NAME.
 */
__attribute__((noinline)) static bool prepare(struct sea_mpi_function *function, const void *caller)
{
    void *next = sea_find_next(function->symbol, caller);
    int length = (int)strlen(function->symbol);
    if (!next && strcmp(function->symbol + length - 2, "_c") == 0) {
        char shorter[64];
        snprintf(shorter, sizeof(shorter), "%.*s", length - 2, function->symbol);
        next = sea_find_next(shorter, caller);
        function->is_narrowed = true;
    }
    if (!next) {
        sea_adapter_say("it calls %s, which its MPI does not have", function->symbol);
        return false;
    }
    for (size_t i = 0; function->letters[i]; i++)
        if (function->letters[i] != '.')
            function->places[function->letters[i] - 'G'] = (uint8_t)(i + 1);
    function->slice = sea_handle_of_source(SEA_MPI_DOMAIN, function->name, function->kind, NULL, 0);
    function->next = next;
    return true;
}

/* Only a traced call has its arrays narrowed. */
static bool can_narrow(struct sea_mpi_call *call)
{
    return (get(call, 'n') | get(call, 'x') | get(call, 'N') | get(call, 'M')) <= INT32_MAX &&
           ((is_tracing && !is_inside) || (!find(call, 'v') && !find(call, 'V')));
}

static int trace(struct sea_mpi_call *call, const void *caller)
{
    struct sea_mpi_function *function = call->function;
    if (SEA_UNLIKELY(!function->next) && !prepare(function, caller))
        return SEA_MPI_OTHER_ERROR;
    if (SEA_UNLIKELY(function->is_narrowed) && !can_narrow(call))
        return SEA_MPI_COUNT_ERROR;
    if (is_inside || (!is_tracing && function->role != START))
        return go_on(call);
    is_inside = true;
    int result = function->role == TRANSFER || function->role == PREPARE        ? sea_mpi_transfer(call)
                 : function->role != START || sea_mpi_recognise(function->next) ? act_in_slice(call)
                                                                                : go_on(call);
    is_inside = false;
    return result;
}

#define WORDS_0(type, none) none
#define WORDS_1(type, none) type a
#define WORDS_2(type, none) type a, type b
#define WORDS_3(type, none) WORDS_2(type, ), type c
#define WORDS_4(type, none) WORDS_3(type, ), type d
#define WORDS_5(type, none) WORDS_4(type, ), type e
#define WORDS_6(type, none) WORDS_5(type, ), type f
#define WORDS_7(type, none) WORDS_6(type, ), type g
#define WORDS_8(type, none) WORDS_7(type, ), type h
#define WORDS_9(type, none) WORDS_8(type, ), type i
#define WORDS_10(type, none) WORDS_9(type, ), type j
#define WORDS_11(type, none) WORDS_10(type, ), type k
#define WORDS_12(type, none) WORDS_11(type, ), type l

#define WRAPPER(symbol, name, is_long, count, letters, role, kind) \
    SEA_EXPORT int symbol(WORDS_##count(word, void)); \
    int symbol(WORDS_##count(word, void)) \
    { \
        static struct sea_mpi_function function = { \
            "MPI_" #name, #symbol, letters, role, SEA_REGION_##kind, is_long \
        }; \
        return trace(&(struct sea_mpi_call){ &function, { 0, WORDS_##count(, 0) } }, __builtin_return_address(0)); \
    }
#define AS_WRAPPERS(name, ...) \
    WRAPPER(MPI_##name, name, false, __VA_ARGS__) WRAPPER(PMPI_##name, name, false, __VA_ARGS__)
#define AS_COUNTED_WRAPPERS(name, ...) \
    AS_WRAPPERS(name, __VA_ARGS__) \
    WRAPPER(MPI_##name##_c, name, true, __VA_ARGS__) WRAPPER(PMPI_##name##_c, name, true, __VA_ARGS__)
#define AS_LONG_WRAPPERS(name, ...) \
    WRAPPER(MPI_##name, name, true, __VA_ARGS__) WRAPPER(PMPI_##name, name, true, __VA_ARGS__)
SEA_MPI_FUNCTIONS(AS_WRAPPERS, AS_COUNTED_WRAPPERS, AS_LONG_WRAPPERS)
