/* libseatrace-mpi.so: preloaded, it stands in front of both MPI_NAME and PMPI_NAME, as Fortran's bindings may call
 * either. What MPI or another tool calls within a traced call goes straight through. */
#include "client/adapters/common/hash.h"
#include "client/adapters/common/next.h"
#include "client/adapters/mpi/clocks.h"
#include "client/adapters/mpi/functions.h"
#include "client/adapters/mpi/messages.h"

#include <stdlib.h>

enum { MAX_ARGUMENTS = 12, FEW_REQUESTS = 16, COUNT_ERROR = 2 };
enum role { PLAIN, START, FINISH, TRANSFER, PREPARE, RESTART, CANCEL, FREE_REQUEST, COMPLETE, COLLECTIVE, FREE_COMM };

struct function {
    const char *name, *symbol, *letters;
    enum role role;
    sea_region_kind kind;
    bool has_long_counts, is_narrowed;
    void *_Atomic next;
    sea_handle slice;
    uint8_t places['z' - 'G' + 1]; /* of each letter among the arguments, from 1 */
};

struct call {
    struct function *function;
    word arguments[MAX_ARGUMENTS];
};

static _Atomic bool is_tracing;
static SEA_THREAD_LOCAL bool is_inside;
static struct {
    sea_handle peer, tag, comm, bytes, root, collective;
} keys;

static word *find(struct call *call, char letter)
{
    size_t place = call->function->places[letter - 'G'];
    return place ? &call->arguments[place - 1] : NULL;
}

static word get(struct call *call, char letter)
{
    const word *argument = find(call, letter);
    return argument ? *argument : 0;
}

static int go_on(const struct call *call)
{
    const word *a = call->arguments;
    int (*next)(word, word, word, word, word, word, word, word, word, word, word, word) = call->function->next;
    return next(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11]);
}

/* What this rank puts in. A type is looked at only where MPI does so too. */
static uint64_t bytes_of(struct call *call, const struct sea_comm *comm)
{
    if ((find(call, 'b') && get(call, 'b') == sea_mpi.in_place) || (comm && comm->is_inter && !find(call, 'p')))
        return 0;
    word given = get(call, 'n') | get(call, 'x');
    int64_t count = call->function->has_long_counts ? (int64_t)given : (int)given, size = 0;
    if (comm && find(call, 'x'))
        count *= comm->size;
    for (int i = 0; comm && get(call, 'v') && i < comm->size; i++)
        count += ((const int *)get(call, 'v'))[i];
    if (count > 0)
        SEA_MPI(Type_size_x, get(call, 't'), &size);
    return size > 0 ? (uint64_t)count * (uint64_t)size : 0;
}

struct arguments {
    size_t count;
    sea_argument items[5];
};

static void put_if(struct arguments *arguments, bool is_known, sea_handle key, int64_t value)
{
    if (is_known)
        arguments->items[arguments->count++] = (sea_argument){ key, sea_of_int(value) };
}

static void describe_transfer(const struct sea_transfer *transfer)
{
    struct arguments arguments;
    int peer = sea_world_rank(transfer->comm, transfer->peer);
    arguments.count = 0;
    put_if(&arguments, peer >= 0, keys.peer, peer);
    put_if(&arguments, transfer->tag >= 0, keys.tag, transfer->tag);
    put_if(&arguments, transfer->comm && transfer->comm->id, keys.comm,
           transfer->comm ? (int64_t)transfer->comm->id : 0);
    put_if(&arguments, transfer->bytes, keys.bytes, (int64_t)transfer->bytes);
    sea_arguments(arguments.items, arguments.count);
}

static int transfer(struct call *call)
{
    bool sends = find(call, 'p'), receives = find(call, 'P'), is_persistent = call->function->role == PREPARE;
    word *status = find(call, 's');
    struct sea_mpi_status own_status;
    if (status && *status == sea_mpi.status_ignore)
        *status = (word)&own_status;
    sea_mpi_lock();
    struct sea_comm *comm = sea_comm_of(sea_mpi_handle(get(call, 'c')));
    struct sea_transfer send = { comm,
                                 (int)get(call, 'p'),
                                 (int)get(call, 'g'),
                                 sends ? bytes_of(call, comm) : 0,
                                 .is_send = true,
                                 .is_persistent = is_persistent };
    struct sea_transfer receive = { comm, (int)get(call, 'P'), (int)get(call, 'G'), .is_persistent = is_persistent };
    const int *is_found = (const int *)get(call, 'f'); /* by a probe that does not wait */
    if (sends && !is_persistent)
        sea_transfer_start(&send);
    if (receives && !is_persistent && !is_found)
        sea_transfer_start(&receive);
    sea_mpi_unlock();

    int result = go_on(call);

    sea_mpi_lock();
    if (is_found && !result && *is_found)
        sea_transfer_start(&receive);
    if (status || result)
        sea_transfer_finish(&receive, result ? NULL : (const void *)*status);
    else if (is_persistent || (receives && (receive.peer >= 0 || receive.peer == sea_mpi.any_source)))
        sea_request_keep(sea_mpi_handle_at(get(call, 'r'), 0), sends ? &send : &receive);
    else
        sea_transfer_finish(&receive, NULL);
    describe_transfer(sends ? &send : &receive);
    sea_mpi_unlock();
    return result;
}

static size_t request_count(struct call *call)
{
    int count = find(call, 'k') ? (int)get(call, 'k') : 1;
    return count > 0 && get(call, 'r') ? (size_t)count : 0;
}

static int change_requests(struct call *call)
{
    sea_mpi_lock();
    for (size_t i = 0; i < request_count(call); i++) {
        word request = sea_mpi_handle_at(get(call, 'r'), i);
        struct sea_transfer *transfer = sea_request_find(request);
        if (transfer && call->function->role == RESTART)
            sea_transfer_start(transfer);
        else if (transfer && call->function->role == CANCEL)
            transfer->is_cancelled = true;
        else if (transfer)
            sea_request_forget(request, transfer);
    }
    sea_mpi_unlock();
    return go_on(call);
}

struct awaited {
    word request;
    struct sea_transfer *transfer;
};

static void finish_requests(struct call *call, struct awaited *awaited, size_t count, bool has_failed)
{
    const int *indices = (const int *)get(call, 'i'), *flag = (const int *)get(call, 'f');
    const int *number = (const int *)get(call, 'u');
    int done = has_failed || (flag && !*flag) ? 0 : number ? *number : indices ? 1 : (int)count;
    for (int i = 0; i < done; i++) {
        size_t index = (size_t)(indices ? indices[i] : i);
        if (index < count && awaited[index].transfer)
            sea_transfer_finish(awaited[index].transfer,
                                (const char *)get(call, 's') + (size_t)i * sea_mpi.status_bytes);
    }
    for (size_t i = 0; i < count; i++)
        if (awaited[i].transfer && sea_mpi_handle_at(get(call, 'r'), i) != awaited[i].request)
            sea_request_forget(awaited[i].request, awaited[i].transfer);
}

/* MPI overwrites the requests that it completes, and a wildcard's source is only in a status. */
static int complete(struct call *call)
{
    struct awaited few[FEW_REQUESTS];
    struct sea_mpi_status few_statuses[FEW_REQUESTS];
    size_t count = request_count(call);
    struct awaited *many = count > FEW_REQUESTS ? malloc(count * (sizeof(*few) + sizeof(*few_statuses))) : NULL;
    struct awaited *awaited = many ? many : few;
    if (count > FEW_REQUESTS && !many)
        return go_on(call);
    bool has_any = false;
    sea_mpi_lock();
    for (size_t i = 0; i < count; i++) {
        word request = sea_mpi_handle_at(get(call, 'r'), i);
        awaited[i] = (struct awaited){ request, sea_request_find(request) };
        has_any |= awaited[i].transfer != NULL;
    }
    sea_mpi_unlock();
    word *statuses = find(call, 's');
    if (has_any && statuses && *statuses == sea_mpi.status_ignore)
        *statuses = many ? (word)(many + count) : (word)few_statuses;
    int result = go_on(call);
    if (has_any) {
        sea_mpi_lock();
        finish_requests(call, awaited, count, result);
        sea_mpi_unlock();
    }
    free(many);
    return result;
}

static int describe_call(struct call *call)
{
    int result = go_on(call);
    if (result)
        return result;
    sea_mpi_lock();
    struct sea_comm *comm = find(call, 'c') ? sea_comm_of(sea_mpi_handle(get(call, 'c'))) : NULL;
    struct arguments arguments = { 0 };
    int root = find(call, 'o') ? sea_world_rank(comm, (int)get(call, 'o')) : -1;
    uint64_t bytes = bytes_of(call, comm), id = comm ? comm->id : 0;
    put_if(&arguments, id, keys.comm, (int64_t)id);
    put_if(&arguments, bytes, keys.bytes, (int64_t)bytes);
    put_if(&arguments, root >= 0, keys.root, root);
    put_if(&arguments, find(call, 'q'), keys.peer, (int)get(call, 'q'));
    if (comm && call->function->role == COLLECTIVE)
        put_if(&arguments, true, keys.collective, (int64_t)sea_hash_pair(sea_mpi.job + id, ++comm->collectives));
    if (arguments.count)
        sea_arguments(arguments.items, arguments.count);
    if (find(call, 'w'))
        sea_comm_add(sea_mpi_handle_at(get(call, 'w'), 0));
    sea_mpi_unlock();
    return result;
}

static int start(struct call *call)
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
    keys = (__typeof__(keys)){ KEY("peer"), KEY("tag"), KEY("comm"), KEY("bytes"), KEY("root"), KEY("collective") };
    sea_global("rank", sea_of_int(sea_mpi.rank));
    sea_mpi_start_clocks();
    is_tracing = true;
    return result;
}

static int act(struct call *call)
{
    switch (call->function->role) {
    case START:
        return start(call);
    case FINISH:
        is_tracing = false;
        sea_mpi_finish_clocks();
        return go_on(call);
    case TRANSFER:
    case PREPARE:
        return transfer(call);
    case RESTART:
    case CANCEL:
    case FREE_REQUEST:
        return change_requests(call);
    case COMPLETE:
        return complete(call);
    case FREE_COMM:
        sea_mpi_lock();
        sea_comm_forget(sea_mpi_handle_at(get(call, 'w'), 0));
        sea_mpi_unlock();
        return go_on(call);
    default:
        return describe_call(call);
    }
}

/* A program that asks the loader for NAME_c finds ours even where its MPI has none, and then gets NAME. */
__attribute__((noinline)) static void prepare(struct function *function, const void *caller)
{
    void *next = sea_find_next(function->symbol, caller);
    if (!next && function->has_long_counts) {
        char shorter[64];
        snprintf(shorter, sizeof(shorter), "%.*s", (int)strlen(function->symbol) - 2, function->symbol);
        next = sea_find_next(shorter, caller);
        function->is_narrowed = true;
    }
    if (!next)
        sea_fail_to_find(function->symbol);
    for (size_t i = 0; function->letters[i]; i++)
        if (function->letters[i] != '.')
            function->places[function->letters[i] - 'G'] = (uint8_t)(i + 1);
    function->slice = sea_handle_of_source(SEA_MPI_DOMAIN, function->name, function->kind, NULL, 0);
    function->next = next;
}

static int trace(struct call *call, const void *caller)
{
    struct function *function = call->function;
    if (SEA_UNLIKELY(!function->next))
        prepare(function, caller);
    if (SEA_UNLIKELY(function->is_narrowed) && (get(call, 'n') | get(call, 'x')) > INT32_MAX)
        return COUNT_ERROR;
    if (is_inside || (!is_tracing && function->role != START))
        return go_on(call);
    is_inside = true;
    bool is_traced = function->role != START || sea_mpi_recognise(function->next);
    if (is_traced)
        sea_begin(function->slice);
    int result = is_traced ? act(call) : go_on(call);
    if (is_traced)
        sea_end(function->slice);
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
        static struct function function = { "MPI_" #name, #symbol, letters, role, SEA_REGION_##kind, is_long }; \
        return trace(&(struct call){ &function, { WORDS_##count(, 0) } }, __builtin_return_address(0)); \
    }
#define AS_WRAPPERS(name, ...) \
    WRAPPER(MPI_##name, name, false, __VA_ARGS__) WRAPPER(PMPI_##name, name, false, __VA_ARGS__)
#define AS_COUNTED_WRAPPERS(name, ...) \
    AS_WRAPPERS(name, __VA_ARGS__) \
    WRAPPER(MPI_##name##_c, name, true, __VA_ARGS__) WRAPPER(PMPI_##name##_c, name, true, __VA_ARGS__)
SEA_MPI_FUNCTIONS(AS_WRAPPERS, AS_COUNTED_WRAPPERS)
