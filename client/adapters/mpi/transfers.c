/* The calls that send, receive, or start and complete requests. */
#include "client/adapters/mpi/call.h"

#include <stdlib.h>

enum { FEW_REQUESTS = 16 };

static void end_call(const struct sea_mpi_call *call, const struct sea_transfer *transfer, uint64_t received)
{
    struct sea_mpi_arguments arguments;
    int peer = sea_world_rank(transfer->comm, transfer->peer);
    uint64_t comm = transfer->comm ? transfer->comm->id : 0;
    arguments.count = 0;
    put_if(&arguments, peer >= 0, sea_mpi.keys.peer, peer);
    put_if(&arguments, transfer->tag >= 0, sea_mpi.keys.tag, transfer->tag);
    put_if(&arguments, comm, sea_mpi.keys.comm, (int64_t)comm);
    put_if(&arguments, transfer->bytes, sea_mpi.keys.bytes, (int64_t)transfer->bytes);
    sea_end_with(call->function->slice, received, arguments.items, arguments.count);
}

__attribute__((noinline)) static int prepare(struct sea_mpi_call *call, struct sea_transfer *transfer)
{
    sea_begin(call->function->slice);
    transfer->is_persistent = true;
    int result = go_on(call);
    if (!result && find(call, 'm')) {
        transfer->bytes *= (uint32_t)get(call, 'm');
        sea_transfer_partition(transfer);
    }
    if (!result)
        sea_request_keep(sea_mpi_handle_at(get(call, 'r'), 0), transfer);
    return result;
}

/* A call that does not block keeps the lock, so that receives are posted in the order of their numbers. */
static int exchange(struct sea_mpi_call *call, struct sea_transfer *send, struct sea_transfer *receive,
                    uint64_t *received)
{
    const int *is_found = (const int *)get(call, 'f'); /* by a probe that does not wait */
    bool blocks = call->function->kind == SEA_REGION_WAIT;
    uint64_t sent = send ? sea_transfer_start(send, blocks) : 0;
    if (sent)
        sea_begin_sending(call->function->slice, sea_mpi.keys.message, sent, send->bytes,
                          send->comm->ranks[send->peer]);
    else
        sea_begin(call->function->slice);
    if (receive && !is_found)
        sea_transfer_start(receive, blocks);
    if (blocks || !receive)
        sea_mpi_unlock();
    int result = go_on(call);
    if (blocks || !receive)
        sea_mpi_lock();
    if (!receive)
        return result;
    if (is_found && !result && *is_found)
        sea_transfer_start(receive, false);
    if (!result && find(call, 'r') && (receive->peer >= 0 || receive->peer == sea_mpi.any_source))
        sea_request_keep(sea_mpi_handle_at(get(call, 'r'), 0), receive);
    else
        *received = sea_transfer_finish(receive, result ? NULL : (const void *)get(call, 's'), !send);
    return result;
}

static int transfer(struct sea_mpi_call *call, bool sends, bool receives)
{
    word *status = find(call, 's');
    struct sea_mpi_status own_status;
    if (status && *status == sea_mpi.status_ignore)
        *status = (word)&own_status;
    sea_mpi_lock();
    struct sea_comm *comm = sea_comm_hold(sea_comm_of(sea_mpi_handle(get(call, 'c'))));
    struct sea_transfer send, receive, *first = sends ? &send : &receive;
    if (sends)
        send = (struct sea_transfer){ comm, (int)get(call, 'p'), (int)get(call, 'g'),
                                      bytes_in(call, count_at(call, 'n')), .is_send = true };
    if (receives)
        receive = (struct sea_transfer){ comm, (int)get(call, 'P'), (int)get(call, 'G') };
    uint64_t received = 0;
    int result = call->function->role == PREPARE
                     ? prepare(call, first)
                     : exchange(call, sends ? &send : NULL, receives ? &receive : NULL, &received);
    end_call(call, first, received);
    sea_comm_release(comm);
    sea_mpi_unlock();
    return result;
}

/* Each direction gets code of its own, with all that it calls inlined. */
__attribute__((flatten)) int sea_mpi_transfer(struct sea_mpi_call *call)
{
    return !find(call, 'p')   ? transfer(call, false, true)
           : !find(call, 'P') ? transfer(call, true, false)
                              : transfer(call, true, true);
}

static size_t request_count(struct sea_mpi_call *call)
{
    int count = find(call, 'k') ? (int)get(call, 'k') : 1;
    return count > 0 && get(call, 'r') ? (size_t)count : 0;
}

static void restart(struct sea_transfer *transfer)
{
    uint64_t sent = sea_transfer_start(transfer, false);
    if (sent)
        sea_send(sea_mpi.keys.message, sent, transfer->bytes, &transfer->comm->ranks[transfer->peer], 1);
}

int sea_mpi_change_requests(struct sea_mpi_call *call)
{
    sea_mpi_lock();
    for (size_t i = 0; i < request_count(call); i++) {
        word request = sea_mpi_handle_at(get(call, 'r'), i);
        struct sea_transfer *transfer = sea_request_find(request);
        if (!transfer || (transfer->is_awaited && call->function->role != CANCEL))
            continue;
        if (call->function->role == RESTART)
            restart(transfer);
        else if (call->function->role == CANCEL)
            transfer->is_cancelled = true;
        else
            sea_request_forget(request, transfer);
    }
    int result = go_on(call); /* with the lock, as in exchange() */
    sea_mpi_unlock();
    return result;
}

struct awaited {
    word request;
    struct sea_transfer *transfer;
};

/* Reports the messages that have come but for the last, whose id it returns. */
static uint64_t finish_requests(struct sea_mpi_call *call, struct awaited *awaited, size_t count, bool has_failed)
{
    const int *indices = (const int *)get(call, 'i'), *flag = (const int *)get(call, 'f');
    const int *number = (const int *)get(call, 'u');
    int done = has_failed || (flag && !*flag) ? 0 : number ? *number : indices ? 1 : (int)count;
    uint64_t last = 0;
    for (int i = 0; i < done; i++) {
        size_t index = (size_t)(indices ? indices[i] : i);
        const char *status = (const char *)get(call, 's') + (size_t)i * sea_mpi.status_bytes;
        uint64_t received =
            index < count && awaited[index].transfer ? sea_transfer_finish(awaited[index].transfer, status, false) : 0;
        if (received && last)
            sea_receive(last);
        last = received ? received : last;
    }
    for (size_t i = 0; i < count; i++) {
        if (awaited[i].transfer && sea_mpi_handle_at(get(call, 'r'), i) != awaited[i].request)
            sea_request_forget(awaited[i].request, awaited[i].transfer);
        else if (awaited[i].transfer)
            awaited[i].transfer->is_awaited = false;
    }
    return last;
}

/* MPI overwrites the requests that it completes, and a wildcard's source is only in a status. */
int sea_mpi_complete(struct sea_mpi_call *call, uint64_t *received)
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
        struct sea_transfer *transfer = sea_request_find(request);
        awaited[i] = (struct awaited){ request, transfer && !transfer->is_awaited ? transfer : NULL };
        if (awaited[i].transfer)
            has_any = transfer->is_awaited = true;
    }
    sea_mpi_unlock();
    word *statuses = find(call, 's');
    if (has_any && statuses && *statuses == sea_mpi.status_ignore)
        *statuses = many ? (word)(many + count) : (word)few_statuses;
    int result = go_on(call);
    if (has_any) {
        sea_mpi_lock();
        *received = finish_requests(call, awaited, count, result);
        sea_mpi_unlock();
    }
    free(many);
    return result;
}
