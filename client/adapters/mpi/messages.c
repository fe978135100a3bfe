#include "client/adapters/mpi/messages.h"

#include "client/adapters/common/hash.h"
#include "client/adapters/mpi/table.h"

#include <stdlib.h>

pthread_mutex_t sea_mpi_mutex = PTHREAD_MUTEX_INITIALIZER;
static struct sea_table comms /* and windows */, requests;
static struct sea_table counts; /* of messages by channel, and of communicators by their members */

/* The channels that were used last, which saves hashing and searching for them. */
enum { RECENT_CHANNELS = 64 };
static struct recent_channel {
    uint64_t comm, peer_and_tag, channel;
    uint64_t *count; /* in `counts`, until that grows */
} recent_channels[2 * RECENT_CHANNELS];

static struct sea_table_entry *count_of(uint64_t key)
{
    size_t capacity = counts.capacity;
    struct sea_table_entry *entry = sea_table_add(&counts, key);
    if (counts.capacity != capacity)
        memset(recent_channels, 0, sizeof(recent_channels));
    return entry;
}

static uint64_t count_one(uint64_t key)
{
    struct sea_table_entry *entry = count_of(key);
    return entry ? ++entry->number : 0;
}

/* Its id is a hash of the members. */
static struct sea_comm *describe(word handle, bool is_remote)
{
    word group = 0, world = 0;
    int size = 0;
    if (is_remote ? SEA_MPI(Comm_remote_group, handle, &group) : SEA_MPI(Comm_group, handle, &group))
        return NULL;
    SEA_MPI(Group_size, group, &size);
    SEA_MPI(Comm_group, sea_mpi.world, &world);
    struct sea_comm *comm = calloc(1, sizeof(*comm) + (size_t)size * sizeof(int));
    int *own = calloc((size_t)size + 1, sizeof(int));
    if (comm && own) {
        *comm = (struct sea_comm){ .references = 1, .is_inter = is_remote, .size = size };
        for (int i = 0; i < size; i++)
            own[i] = i;
        SEA_MPI(Group_translate_ranks, group, size, own, world, comm->ranks);
        for (int i = 0; i < size; i++)
            comm->id = sea_hash_pair(comm->id, (uint32_t)comm->ranks[i]);
    }
    free(own);
    SEA_MPI(Group_free, &group);
    SEA_MPI(Group_free, &world);
    return comm;
}

void sea_comm_release(struct sea_comm *comm)
{
    if (comm && --comm->references == 0)
        free(comm);
}

__attribute__((noinline)) static struct sea_comm *add(word handle, bool is_counted)
{
    int is_inter = 0;
    if (!handle || handle == sea_mpi.null_comm || SEA_MPI(Comm_test_inter, handle, &is_inter))
        return NULL;
    struct sea_comm *comm = describe(handle, is_inter), *local = is_inter ? describe(handle, false) : NULL;
    struct sea_table_entry *entry = comm ? sea_table_add(&comms, handle) : NULL;
    if (entry) {
        comm->id += local ? local->id : 0;
        comm->id = handle == sea_mpi.world ? 0 : sea_hash_pair(comm->id, is_counted ? count_one(comm->id) : 0);
        sea_comm_release(entry->pointer);
        entry->pointer = comm;
    } else {
        free(comm);
    }
    free(local);
    return entry ? entry->pointer : NULL;
}

struct sea_comm *sea_comm_add(word handle)
{
    return add(handle, true);
}

struct sea_comm *sea_window_of(word handle)
{
    const struct sea_table_entry *entry = sea_table_find(&comms, handle);
    return entry ? entry->pointer : NULL;
}

struct sea_comm *sea_comm_of(word handle)
{
    struct sea_comm *known = sea_window_of(handle);
    return known ? known : add(handle, false);
}

void sea_window_add(word handle, const struct sea_comm *comm, uint64_t id)
{
    size_t rank_bytes = (size_t)comm->size * sizeof(int);
    struct sea_comm *window = malloc(sizeof(*window) + rank_bytes);
    struct sea_table_entry *entry = window ? sea_table_add(&comms, handle) : NULL;
    if (!entry) {
        free(window);
        return;
    }
    *window = (struct sea_comm){ id, .references = 1, .size = comm->size };
    memcpy(window->ranks, comm->ranks, rank_bytes);
    sea_comm_release(entry->pointer);
    entry->pointer = window;
}

void sea_comm_forget(word handle)
{
    struct sea_table_entry *entry = sea_table_find(&comms, handle);
    if (!entry)
        return;
    sea_comm_release(entry->pointer);
    sea_table_remove(&comms, entry);
}

/* 0 if it has no one peer and tag. */
static uint64_t channel_of(const struct sea_transfer *transfer)
{
    int peer = sea_world_rank(transfer->comm, transfer->peer);
    if (peer < 0 || transfer->tag < 0)
        return 0;
    uint64_t from = (uint32_t)(transfer->is_send ? sea_mpi.rank : peer),
             to = (uint32_t)(transfer->is_send ? peer : sea_mpi.rank);
    return sea_hash_pair(sea_hash_pair(sea_mpi.job + transfer->comm->id, from << 32 | to),
                         (uint64_t)transfer->partitioning << 32 | (uint32_t)transfer->tag);
}

/* A rank may send to itself, so each end counts under a key of its own. */
__attribute__((noinline)) static void find_channel(const struct sea_transfer *transfer, struct recent_channel *recent)
{
    uint64_t channel = channel_of(transfer);
    struct sea_table_entry *entry = channel ? count_of(channel + transfer->is_send) : NULL;
    *recent = (struct recent_channel){ .channel = channel, .count = entry ? &entry->number : NULL };
}

static inline void take_number(struct sea_transfer *transfer)
{
    uint64_t peer = (uint32_t)sea_world_rank(transfer->comm, transfer->peer), tag = (uint32_t)transfer->tag;
    struct recent_channel own, *recent = &recent_channels[(peer + 11 * tag) % RECENT_CHANNELS * 2 + transfer->is_send];
    if (SEA_UNLIKELY(transfer->partitioning)) {
        find_channel(transfer, recent = &own);
    } else if (SEA_UNLIKELY(!recent->count || recent->comm != transfer->comm->id ||
                            recent->peer_and_tag != (peer << 32 | tag))) {
        find_channel(transfer, recent);
        recent->comm = transfer->comm->id;
        recent->peer_and_tag = peer << 32 | tag;
    }
    transfer->channel = recent->channel;
    transfer->number = recent->count ? ++*recent->count : 0;
}

void sea_transfer_partition(struct sea_transfer *transfer)
{
    transfer->partitioning = UINT32_MAX;
    take_number(transfer);
    transfer->partitioning = (uint32_t)transfer->number;
}

/* A wildcard may take the next message, and so may another thread's blocking receive. Behind those the order of posting
 * does not tell. The order of completing may swap two messages, but never has one arrive before it was sent. */
static bool must_wait_for_place(const struct sea_transfer *transfer, bool blocks)
{
    return !transfer->partitioning && (transfer->peer == sea_mpi.any_source || transfer->tag == sea_mpi.any_tag ||
                                       transfer->comm->unplaced || (blocks && sea_mpi.has_threads));
}

static void note_collective(sea_handle key, uint64_t id)
{
    sea_arguments(&(sea_argument){ key, sea_of_int((int64_t)id) }, 1);
}

static uint64_t id_of(const struct sea_transfer *transfer)
{
    return transfer->number ? sea_hash_pair(transfer->channel, transfer->number) : 0;
}

uint64_t sea_transfer_start(struct sea_transfer *transfer, bool blocks)
{
    if (!transfer->comm)
        return 0;
    transfer->is_active = !transfer->is_send;
    transfer->is_cancelled = false;
    transfer->number = 0;
    if (transfer->collective)
        note_collective(sea_mpi.keys.collective, transfer->collective = sea_hash_pair(transfer->collective, 1));
    else if (!transfer->is_send && (transfer->is_unplaced = must_wait_for_place(transfer, blocks)))
        transfer->comm->unplaced++;
    else
        take_number(transfer);
    return transfer->is_send ? id_of(transfer) : 0;
}

/* The receives behind one that took no message move up. */
static void give_number_back(const struct sea_transfer *transfer)
{
    sea_table_find(&counts, transfer->channel)->number--;
    for (size_t i = 0; i < requests.capacity; i++) {
        struct sea_transfer *later = requests.entries[i].pointer;
        if (later && later->is_active && later->channel == transfer->channel && later->number > transfer->number)
            later->number--;
    }
}

static uint64_t received_bytes(const void *status)
{
    int count = 0;
    SEA_MPI(Get_count, status, sea_mpi.byte, &count);
    int64_t bytes = count;
    if (count < 0) /* too many for an int */
        SEA_MPI(Get_elements_x, status, sea_mpi.byte, &bytes);
    return bytes > 0 ? (uint64_t)bytes : 0;
}

uint64_t sea_transfer_finish(struct sea_transfer *transfer, const void *status, bool describes)
{
    if (!transfer->is_active)
        return 0;
    transfer->is_active = false;
    transfer->comm->unplaced -= transfer->is_unplaced;
    int is_cancelled = 0;
    if (status && transfer->is_cancelled)
        SEA_MPI(Test_cancelled, status, &is_cancelled);
    if (is_cancelled && transfer->number)
        give_number_back(transfer);
    if (!status || is_cancelled)
        return 0;
    if (transfer->collective)
        note_collective(sea_mpi.keys.completes, transfer->collective);
    struct sea_transfer copy, *found = transfer;
    if (transfer->is_persistent && transfer->is_unplaced) /* it keeps its wildcards */
        found = memcpy(&copy, transfer, sizeof(copy));
    if (found->peer == sea_mpi.any_source)
        memcpy(&found->peer, (const char *)status + sea_mpi.source_at, sizeof(int));
    if (found->tag == sea_mpi.any_tag)
        memcpy(&found->tag, (const char *)status + sea_mpi.source_at + sizeof(int), sizeof(int));
    if (found->is_unplaced)
        take_number(found);
    if (found->number && describes)
        found->bytes = received_bytes(status);
    return id_of(found);
}

__attribute__((noinline)) void sea_request_keep(word request, const struct sea_transfer *transfer)
{
    struct sea_transfer *stale = sea_request_find(request);
    if (stale && !stale->is_awaited)
        sea_request_forget(request, stale);
    struct sea_transfer *kept = transfer->comm ? malloc(sizeof(*kept)) : NULL;
    struct sea_table_entry *entry = kept ? sea_table_add(&requests, request) : NULL;
    if (!entry) {
        free(kept);
        return;
    }
    *kept = *transfer;
    sea_comm_hold(kept->comm);
    entry->pointer = kept;
}

struct sea_transfer *sea_request_find(word request)
{
    const struct sea_table_entry *entry = sea_table_find(&requests, request);
    return entry ? entry->pointer : NULL;
}

/* Once MPI has freed a request, another thread may have been given its handle. */
void sea_request_forget(word request, struct sea_transfer *transfer)
{
    struct sea_table_entry *entry = sea_table_find(&requests, request);
    if (entry && entry->pointer == transfer)
        sea_table_remove(&requests, entry);
    sea_transfer_finish(transfer, NULL, false);
    sea_comm_release(transfer->comm);
    free(transfer->arrays);
    free(transfer);
}
