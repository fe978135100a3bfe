#include "formats/export/parquet/writer/page_queue.h"

#include <uv.h>

enum { SLOTS = 32 }; /* the columns of a table fill their pages together */

struct sea_page_queue {
    struct sea_parquet_scratch scratch;
    struct slot {
        struct sea_parquet_chunk *chunk; /* NULL ends the thread */
        struct sea_parquet_page page;
    } slots[SLOTS];
    size_t added, waited_for;
    uv_sem_t filled, done; /* posting one hands a slot to the other thread */
    uv_thread_t thread;
    bool has_thread;
};

static void work(void *context)
{
    struct sea_page_queue *queue = context;
    for (size_t number = 0;; number++) {
        uv_sem_wait(&queue->filled);
        struct slot *slot = &queue->slots[number % SLOTS];
        if (!slot->chunk)
            return;
        sea_parquet_chunk_add(slot->chunk, &slot->page, &queue->scratch);
        uv_sem_post(&queue->done);
    }
}

struct sea_page_queue *sea_page_queue_new(void)
{
    struct sea_page_queue *queue = SEA_NEW(struct sea_page_queue);
    queue->has_thread = uv_available_parallelism() > 1 && uv_sem_init(&queue->filled, 0) == 0 &&
                        uv_sem_init(&queue->done, 0) == 0 && uv_thread_create(&queue->thread, work, queue) == 0;
    return queue;
}

static void wait_until_at_most(struct sea_page_queue *queue, size_t pending)
{
    for (; queue->added - queue->waited_for > pending; queue->waited_for++)
        uv_sem_wait(&queue->done);
}

void sea_page_queue_add(struct sea_page_queue *queue, struct sea_parquet_chunk *chunk, struct sea_parquet_page *page)
{
    struct sea_parquet_page spare = *page;
    if (queue->has_thread) {
        wait_until_at_most(queue, SLOTS - 1);
        struct slot *slot = &queue->slots[queue->added++ % SLOTS];
        spare = slot->page;
        *slot = (struct slot){ chunk, *page };
        uv_sem_post(&queue->filled);
    } else {
        sea_parquet_chunk_add(chunk, page, &queue->scratch);
    }
    *page = (struct sea_parquet_page){ spare.values, spare.is_present };
}

struct sea_parquet_scratch *sea_page_queue_wait(struct sea_page_queue *queue)
{
    wait_until_at_most(queue, 0);
    return &queue->scratch;
}

void sea_page_queue_free(struct sea_page_queue *queue)
{
    if (queue->has_thread) {
        wait_until_at_most(queue, 0);
        queue->slots[queue->added % SLOTS].chunk = NULL;
        uv_sem_post(&queue->filled);
        uv_thread_join(&queue->thread);
        uv_sem_destroy(&queue->filled);
        uv_sem_destroy(&queue->done);
    }
    for (size_t i = 0; i < SLOTS; i++) {
        free(queue->slots[i].page.values);
        free(queue->slots[i].page.is_present);
    }
    sea_parquet_scratch_release(&queue->scratch);
    free(queue);
}
