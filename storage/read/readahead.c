/* Loading ahead. Chunks go round a few slots: the caller's thread puts orders in and takes batches out, in turn, and
 * whichever thread is free loads the next, the caller's included. Each has a connection to the file of its own. */
#include "storage/read/reader_private.h"

#include "base/memory.h"

#include <uv.h>

enum {
    MOST_HELPERS = 2, /* the caller's own work on a batch takes at least half as long as loading it */
    SLOTS = 6,
    EVENTS_BEFORE_HELP = 1 << 18 /* a shorter scan would not repay the start of a thread */
};

struct slot {
    struct sea_chunk_order order;
    struct sea_batch batch;
    struct sea_error error;
    int rc;
    bool is_last, needs_loading, is_loaded;
};

struct helper {
    struct sea_readahead *readahead;
    struct sea_reader *reader;
    uv_thread_t thread;
};

struct sea_readahead {
    struct sea_reader *reader, *twin;
    sea_chunk_chooser *choose;
    void *context;
    bool awaits_help, has_last;
    uint64_t events, taken;
    size_t helper_count;
    struct helper helpers[MOST_HELPERS];
    struct slot slots[SLOTS]; /* by the order's number */

    /* The lock guards these and each slot's `is_loaded`. The rest of a slot belongs to the thread that has claimed it,
     * and otherwise to the caller's. */
    uv_mutex_t lock;
    uv_cond_t has_order, has_batch;
    uint64_t ordered, claimed;
    bool is_ending;
};

/* With the lock held, which it lets go meanwhile. */
static void load_one(struct sea_readahead *readahead, struct sea_reader *reader)
{
    struct slot *slot = &readahead->slots[readahead->claimed++ % SLOTS];
    uv_mutex_unlock(&readahead->lock);
    if (slot->needs_loading)
        slot->rc = sea_reader_load(reader, &slot->order, &slot->batch, &slot->error);
    uv_mutex_lock(&readahead->lock);
    slot->is_loaded = true;
}

static void help(void *context)
{
    struct helper *helper = context;
    struct sea_readahead *readahead = helper->readahead;
    uv_mutex_lock(&readahead->lock);
    while (!readahead->is_ending) {
        if (readahead->claimed == readahead->ordered) {
            uv_cond_wait(&readahead->has_order, &readahead->lock);
        } else {
            load_one(readahead, helper->reader);
            uv_cond_signal(&readahead->has_batch);
        }
    }
    uv_mutex_unlock(&readahead->lock);
}

static bool start_helper(struct sea_readahead *readahead, struct helper *helper)
{
    *helper = (struct helper){ readahead, sea_reader_twin(readahead->reader) };
    if (helper->reader && uv_thread_create(&helper->thread, help, helper) == 0)
        return true;
    sea_reader_close(helper->reader);
    return false;
}

/* The caller's thread does the work of any that cannot be started. */
static void start_helpers(struct sea_readahead *readahead)
{
    readahead->awaits_help = false;
    size_t wanted = SEA_MIN(uv_available_parallelism() - 1, MOST_HELPERS);
    if (!wanted || !(readahead->twin = sea_reader_twin(readahead->reader)) || uv_mutex_init(&readahead->lock) < 0 ||
        uv_cond_init(&readahead->has_order) < 0 || uv_cond_init(&readahead->has_batch) < 0)
        return;
    while (readahead->helper_count < wanted && start_helper(readahead, &readahead->helpers[readahead->helper_count]))
        readahead->helper_count++;
}

static void order_one(struct sea_readahead *readahead)
{
    struct slot *slot = &readahead->slots[readahead->ordered % SLOTS];
    slot->rc = readahead->choose(readahead->context, &slot->order, &slot->error);
    readahead->has_last = slot->is_last = slot->rc <= 0;
    const struct sea_open_chunks *tail = &readahead->reader->tail;
    bool is_open = !slot->is_last && tail->is_loaded && slot->order.id > tail->last_stored; /* no twin has it */
    if (is_open)
        slot->rc = sea_reader_load(readahead->reader, &slot->order, &slot->batch, &slot->error);
    slot->needs_loading = !slot->is_last && !is_open;
    uv_mutex_lock(&readahead->lock);
    slot->is_loaded = false;
    readahead->ordered++;
    uv_mutex_unlock(&readahead->lock);
    uv_cond_signal(&readahead->has_order);
}

static struct slot *take_with_help(struct sea_readahead *readahead)
{
    while (!readahead->has_last && readahead->ordered - readahead->taken < SLOTS)
        order_one(readahead);
    struct slot *slot = &readahead->slots[readahead->taken % SLOTS];
    uv_mutex_lock(&readahead->lock);
    while (!slot->is_loaded) {
        if (readahead->claimed < readahead->ordered)
            load_one(readahead, readahead->twin);
        else
            uv_cond_wait(&readahead->has_batch, &readahead->lock);
    }
    uv_mutex_unlock(&readahead->lock);
    readahead->taken += !slot->is_last;
    return slot;
}

static struct slot *take_alone(struct sea_readahead *readahead)
{
    struct slot *slot = readahead->slots;
    slot->rc = readahead->choose(readahead->context, &slot->order, &slot->error);
    slot->is_last = slot->rc <= 0;
    if (!slot->is_last) {
        slot->rc = sea_reader_load(readahead->reader, &slot->order, &slot->batch, &slot->error);
        readahead->events += (uint64_t)slot->order.events;
    }
    return slot;
}

struct sea_readahead *sea_readahead_new(struct sea_reader *reader, bool reads_ahead, sea_chunk_chooser *choose,
                                        void *context)
{
    struct sea_readahead *readahead = SEA_NEW(struct sea_readahead);
    readahead->reader = reader;
    readahead->choose = choose;
    readahead->context = context;
    readahead->awaits_help = reads_ahead;
    return readahead;
}

int sea_readahead_next(struct sea_readahead *readahead, const struct sea_batch **batch, struct sea_error *error)
{
    if (readahead->awaits_help && readahead->events >= EVENTS_BEFORE_HELP)
        start_helpers(readahead);
    struct slot *slot;
    do
        slot = readahead->helper_count ? take_with_help(readahead) : take_alone(readahead);
    while (slot->rc == 0 && !slot->is_last); /* a ring has evicted the chunk */
    *batch = &slot->batch;
    if (slot->rc < 0)
        *error = slot->error;
    return slot->rc;
}

static void stop_helpers(struct sea_readahead *readahead)
{
    uv_mutex_lock(&readahead->lock);
    readahead->is_ending = true;
    uv_cond_broadcast(&readahead->has_order);
    uv_mutex_unlock(&readahead->lock);
    for (size_t i = 0; i < readahead->helper_count; i++) {
        uv_thread_join(&readahead->helpers[i].thread);
        sea_reader_close(readahead->helpers[i].reader);
    }
    uv_cond_destroy(&readahead->has_batch);
    uv_cond_destroy(&readahead->has_order);
    uv_mutex_destroy(&readahead->lock);
}

void sea_readahead_free(struct sea_readahead *readahead)
{
    if (!readahead)
        return;
    if (readahead->helper_count)
        stop_helpers(readahead);
    sea_reader_close(readahead->twin);
    for (size_t i = 0; i < SLOTS; i++)
        sea_batch_release(&readahead->slots[i].batch);
    free(readahead);
}
