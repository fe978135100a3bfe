#include "daemon/sampling/unwinder/linux/rings.h"

#include "base/os.h"
#include "base/queue.h"

#include <sys/mman.h>
#include <unistd.h>

struct ring {
    struct perf_event_mmap_page *control;
    const uint8_t *data;
    uint64_t head, tail, record_bytes;
    int64_t previous_ts;
    struct sea_perf_record record; /* at the tail */
    uint8_t *unwrapped;            /* a copy of a record that runs over the ring's end */
};

struct sea_perf_layout sea_ring_layout;
static struct ring *rings;
static uint64_t ring_bytes;

static bool map_rings(uint32_t count)
{
    size_t page = (size_t)getpagesize();
    for (int i = 0; i < (int)count; i++) {
        void *memory = mmap(NULL, page + ring_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, SEA_FIRST_INPUT_FD + i, 0);
        if (memory == MAP_FAILED) {
            while (arrlen(rings))
                munmap(arrpop(rings).control, page + ring_bytes);
            return false;
        }
        struct ring ring = { memory, (uint8_t *)memory + page, .previous_ts = sea_now_ns() };
        ring.tail = ring.control->data_tail;
        arrput(rings, ring);
    }
    return true;
}

bool sea_rings_open(const struct sea_unwinder_setup *setup)
{
    sea_ring_layout =
        (struct sea_perf_layout){ SEA_SAMPLE_TYPE | (setup->flags & SEA_SAMPLES_KERNEL ? PERF_SAMPLE_CALLCHAIN : 0),
                                  sea_perf_registers(SEA_OWN_MACHINE), SEA_OWN_MACHINE };
    /* Another profiler of the user's may have taken locked memory since the daemon chose the size. */
    for (ring_bytes = setup->ring_bytes; ring_bytes > UINT16_MAX; ring_bytes /= 2)
        if (map_rings(setup->ring_count))
            return true;
    return false;
}

static void advance(struct ring *ring)
{
    /* Keeps the kernel off the record until it has been read. Pairs with the barrier in perf_output_begin(). */
    __atomic_store_n(&ring->control->data_tail, ring->tail += ring->record_bytes, __ATOMIC_RELEASE);
}

/* Parses the record at the tail. False if there is none. */
static bool peek(struct ring *ring)
{
    for (; ring->tail != ring->head; advance(ring)) {
        uint64_t at = ring->tail & (ring_bytes - 1);
        const struct perf_event_header *header = (const struct perf_event_header *)(ring->data + at);
        ring->record_bytes = SEA_MAX(header->size, sizeof(*header));
        if (at + header->size > ring_bytes) {
            ring->unwrapped = ring->unwrapped ? ring->unwrapped : sea_zalloc(UINT16_MAX);
            memcpy(ring->unwrapped, header, ring_bytes - at);
            memcpy(ring->unwrapped + (ring_bytes - at), ring->data, at + header->size - ring_bytes);
            header = (const struct perf_event_header *)ring->unwrapped;
        }
        if (sea_perf_parse(&sea_ring_layout, header, &ring->record))
            return true;
    }
    return false;
}

/* A record is in its ring before anything that depends on it can happen. So if the heads are read after the clock, no
 * record up to that time lacks its mapping or its fork. */
int64_t sea_rings_read(void (*take)(uint32_t ring, const struct sea_perf_record *record, int64_t previous_ts))
{
    static struct sea_queued *queue;
    int64_t now = sea_now_ns();
    sea_array_clear(queue);
    SEA_EACH(ring, rings) {
        /* Pairs with the barrier in perf_output_put_handle(), which publishes the records. */
        ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
        if (peek(ring))
            sea_queue_add(&queue, (struct sea_queued){ ring->record.ts, .item = ring });
    }
    while (arrlen(queue) && queue->ts <= now) {
        struct ring *ring = queue->item;
        take((uint32_t)(ring - rings), &ring->record, ring->previous_ts);
        ring->previous_ts = ring->record.ts;
        advance(ring);
        if (peek(ring))
            sea_queue_replace_first(queue, (struct sea_queued){ ring->record.ts, .item = ring });
        else
            sea_queue_remove_first(queue);
    }
    return now;
}
