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
    bool is_last, is_loaded;
};

struct helper {
    struct sea_conveyor *conveyor;
    struct sea_reader *reader;
    uv_thread_t thread;
};

struct sea_conveyor {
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
static void load_one(struct sea_conveyor *conveyor, struct sea_reader *reader)
{
    struct slot *slot = &conveyor->slots[conveyor->claimed++ % SLOTS];
    uv_mutex_unlock(&conveyor->lock);
    if (!slot->is_last)
        slot->rc = sea_reader_load(reader, &slot->order, &slot->batch, &slot->error);
    uv_mutex_lock(&conveyor->lock);
    slot->is_loaded = true;
}

static void help(void *context)
{
    struct helper *helper = context;
    struct sea_conveyor *conveyor = helper->conveyor;
    uv_mutex_lock(&conveyor->lock);
    while (!conveyor->is_ending) {
        if (conveyor->claimed == conveyor->ordered) {
            uv_cond_wait(&conveyor->has_order, &conveyor->lock);
        } else {
            load_one(conveyor, helper->reader);
            uv_cond_signal(&conveyor->has_batch);
        }
    }
    uv_mutex_unlock(&conveyor->lock);
}

static bool start_helper(struct sea_conveyor *conveyor, struct helper *helper)
{
    *helper = (struct helper){ conveyor, sea_reader_twin(conveyor->reader) };
    if (helper->reader && uv_thread_create(&helper->thread, help, helper) == 0)
        return true;
    sea_reader_close(helper->reader);
    return false;
}

/* The caller's thread does the work of any that cannot be started. */
static void start_helpers(struct sea_conveyor *conveyor)
{
    conveyor->awaits_help = false;
    size_t wanted = SEA_MIN(uv_available_parallelism() - 1, MOST_HELPERS);
    if (!wanted || !(conveyor->twin = sea_reader_twin(conveyor->reader)) || uv_mutex_init(&conveyor->lock) < 0 ||
        uv_cond_init(&conveyor->has_order) < 0 || uv_cond_init(&conveyor->has_batch) < 0)
        return;
    while (conveyor->helper_count < wanted && start_helper(conveyor, &conveyor->helpers[conveyor->helper_count]))
        conveyor->helper_count++;
}

static void order_one(struct sea_conveyor *conveyor)
{
    struct slot *slot = &conveyor->slots[conveyor->ordered % SLOTS];
    slot->rc = conveyor->choose(conveyor->context, &slot->order, &slot->error);
    conveyor->has_last = slot->is_last = slot->rc <= 0;
    uv_mutex_lock(&conveyor->lock);
    slot->is_loaded = false;
    conveyor->ordered++;
    uv_mutex_unlock(&conveyor->lock);
    uv_cond_signal(&conveyor->has_order);
}

static struct slot *take_with_help(struct sea_conveyor *conveyor)
{
    while (!conveyor->has_last && conveyor->ordered - conveyor->taken < SLOTS)
        order_one(conveyor);
    struct slot *slot = &conveyor->slots[conveyor->taken % SLOTS];
    uv_mutex_lock(&conveyor->lock);
    while (!slot->is_loaded) {
        if (conveyor->claimed < conveyor->ordered)
            load_one(conveyor, conveyor->twin);
        else
            uv_cond_wait(&conveyor->has_batch, &conveyor->lock);
    }
    uv_mutex_unlock(&conveyor->lock);
    conveyor->taken += !slot->is_last;
    return slot;
}

static struct slot *take_alone(struct sea_conveyor *conveyor)
{
    struct slot *slot = conveyor->slots;
    slot->rc = conveyor->choose(conveyor->context, &slot->order, &slot->error);
    slot->is_last = slot->rc <= 0;
    if (!slot->is_last) {
        slot->rc = sea_reader_load(conveyor->reader, &slot->order, &slot->batch, &slot->error);
        conveyor->events += (uint64_t)slot->order.events;
    }
    return slot;
}

struct sea_conveyor *sea_conveyor_new(struct sea_reader *reader, bool reads_ahead, sea_chunk_chooser *choose,
                                      void *context)
{
    struct sea_conveyor *conveyor = SEA_NEW(struct sea_conveyor);
    conveyor->reader = reader;
    conveyor->choose = choose;
    conveyor->context = context;
    conveyor->awaits_help = reads_ahead;
    return conveyor;
}

int sea_conveyor_next(struct sea_conveyor *conveyor, const struct sea_batch **batch, struct sea_error *error)
{
    if (conveyor->awaits_help && conveyor->events >= EVENTS_BEFORE_HELP)
        start_helpers(conveyor);
    struct slot *slot;
    do
        slot = conveyor->helper_count ? take_with_help(conveyor) : take_alone(conveyor);
    while (slot->rc == 0 && !slot->is_last); /* a ring has evicted the chunk */
    *batch = &slot->batch;
    if (slot->rc < 0)
        *error = slot->error;
    return slot->rc;
}

static void stop_helpers(struct sea_conveyor *conveyor)
{
    uv_mutex_lock(&conveyor->lock);
    conveyor->is_ending = true;
    uv_cond_broadcast(&conveyor->has_order);
    uv_mutex_unlock(&conveyor->lock);
    for (size_t i = 0; i < conveyor->helper_count; i++) {
        uv_thread_join(&conveyor->helpers[i].thread);
        sea_reader_close(conveyor->helpers[i].reader);
    }
    uv_cond_destroy(&conveyor->has_batch);
    uv_cond_destroy(&conveyor->has_order);
    uv_mutex_destroy(&conveyor->lock);
}

void sea_conveyor_free(struct sea_conveyor *conveyor)
{
    if (!conveyor)
        return;
    if (conveyor->helper_count)
        stop_helpers(conveyor);
    sea_reader_close(conveyor->twin);
    for (size_t i = 0; i < SLOTS; i++)
        sea_batch_release(&conveyor->slots[i].batch);
    free(conveyor);
}
