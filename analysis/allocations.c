#include "analysis/allocations.h"

#include "analysis/distribution.h"
#include "analysis/instances.h"
#include "base/map.h"
#include "base/memory.h"

struct site {
    struct sea_allocation_site totals;
    const void *domain; /* the same for allocators that share their blocks */
    bool is_selected;
};

/* Threads' chunks come in no order of time, so a free may be seen before its allocation. Only the latest allocation
 * at an address can be live, and it is so if there were fewer frees and none came after it. */
struct block {
    int64_t balance, allocated_at, freed_at, bytes;
    struct site *site; /* NULL if the allocation is not selected */
};

struct pass {
    struct sea_reader *reader;
    const struct sea_selection *selection;
    bool by_stack;
    struct sea_map sites, blocks, domains;
    int64_t last_task_id;
    uint32_t last_task_label;
};

static int find_task(struct pass *pass, const struct sea_batch *batch, int64_t id, struct sea_error *error)
{
    if (id == pass->last_task_id)
        return 0;
    pass->last_task_id = id;
    uint64_t index = (uint64_t)id - (uint64_t)batch->first_id;
    if (index < arrlenu(batch->events)) {
        pass->last_task_label = batch->events[index].label;
        return 0;
    }
    struct sea_instance task;
    if (sea_find_instance(pass->reader, id, &task, error) < 0)
        return -1;
    pass->last_task_label = task.event.label;
    return 0;
}

static struct site *site_of(struct pass *pass, uint32_t upid, uint32_t allocator, uint32_t task, uint32_t stack)
{
    uint32_t key[] = { upid, allocator, task, stack };
    struct site *site = sea_map_find_or_add(&pass->sites, key, sizeof(key), sizeof(*site));
    if (site->domain)
        return site;
    site->totals = (struct sea_allocation_site){ upid, allocator, task, stack };
    bool is_named = sea_patterns_match(pass->selection->names, sea_reader_label(pass->reader, task)->name);
    const char *domain = sea_reader_label(pass->reader, allocator)->domain;
    site->is_selected = is_named && sea_patterns_match(pass->selection->domains, domain);
    domain = domain ? domain : "";
    site->domain = sea_map_find_or_add(&pass->domains, domain, strlen(domain) + 1, 0);
    return site;
}

/* Positive for an allocation and negative for a free. A block of 0 bytes has that as its one argument, if the session
 * is recent enough. */
static int64_t direction_of(const struct sea_batch *batch, const struct sea_event *event)
{
    const struct sea_annotation *blocks = event->change ? NULL : sea_batch_annotation(batch, event->first_annotation);
    return blocks && blocks->type == SEA_ANNOTATION_ARG && blocks->value.type == SEA_INT ? blocks->value.integer
                                                                                         : event->change;
}

static void track_block(struct pass *pass, const struct sea_event *event, bool is_free, uint64_t address,
                        struct site *site, bool is_selected)
{
    uint64_t key[] = { site->totals.upid, (uintptr_t)site->domain, address };
    struct block *block = sea_map_find(&pass->blocks, key, sizeof(key));
    if (!block) {
        block = sea_map_add(&pass->blocks, key, sizeof(key), sizeof(*block));
        block->allocated_at = block->freed_at = INT64_MIN;
    }
    block->balance += is_free ? -1 : 1;
    if (is_free)
        block->freed_at = SEA_MAX(block->freed_at, event->ts);
    else if (event->ts >= block->allocated_at)
        *block = (struct block){ block->balance, event->ts, block->freed_at, event->change, is_selected ? site : NULL };
    if (!block->balance && block->freed_at >= block->allocated_at)
        sea_map_remove(&pass->blocks, block);
}

static int visit(void *context, const struct sea_batch *batch, struct sea_error *error)
{
    struct pass *pass = context;
    const struct sea_track_info track = *sea_reader_track(pass->reader, sea_track_of(batch->first_id));
    bool is_own = sea_selects_owner(pass->selection, pass->reader, track.upid, track.utid);
    SEA_EACH(event, batch->events) {
        int64_t direction = event->type == SEA_HEAP ? direction_of(batch, event) : 0;
        if (!direction)
            continue;
        const struct sea_heap_detail *detail = &batch->heap[event->detail];
        bool is_wanted = direction > 0 && is_own && sea_window_holds(pass->selection->window, event);
        if (is_wanted && find_task(pass, batch, event->parent_id, error) < 0)
            return -1;
        struct site *site = site_of(pass, track.upid, event->label, is_wanted ? pass->last_task_label : 0,
                                    is_wanted && pass->by_stack ? detail->stack : 0);
        if ((is_wanted &= site->is_selected)) {
            site->totals.count++;
            sea_accumulate(&site->totals.bytes, event->change);
            site->totals.largest = SEA_MAX(site->totals.largest, event->change);
        }
        track_block(pass, event, direction < 0, detail->address, site, is_wanted);
    }
    return 0;
}

static int most_bytes_first(const void *left, const void *right)
{
    const struct sea_allocation_site *a = left, *b = right;
    return (a->bytes < b->bytes) - (a->bytes > b->bytes);
}

static int most_unfreed_first(const void *left, const void *right)
{
    const struct sea_allocation_site *a = left, *b = right;
    return (a->unfreed_bytes < b->unfreed_bytes) - (a->unfreed_bytes > b->unfreed_bytes);
}

int sea_find_allocations(struct sea_reader *reader, const struct sea_selection *selection, bool leaks_only,
                         struct sea_allocation_site **out, struct sea_error *error)
{
    *out = NULL;
    struct pass pass = { reader, selection, leaks_only };
    /* Any thread may free a block, at any time. */
    struct sea_selection all = { SEA_ALL_TIME, .processes = selection->processes, .progress = selection->progress };
    int rc = sea_selection_scan(reader, &all, SEA_TYPE_BIT(SEA_HEAP), visit, &pass, error);
    for (struct block *block = sea_map_first(&pass.blocks); block; block = sea_map_next(block)) {
        if (block->site && block->balance > 0 && block->allocated_at >= block->freed_at) {
            block->site->totals.unfreed_count++;
            sea_accumulate(&block->site->totals.unfreed_bytes, block->bytes);
        }
    }
    for (struct site *site = sea_map_first(&pass.sites); site; site = sea_map_next(site))
        if (leaks_only ? site->totals.unfreed_count : site->totals.count)
            arrput(*out, site->totals);
    if (*out)
        qsort(*out, arrlenu(*out), sizeof(**out), leaks_only ? most_unfreed_first : most_bytes_first);
    sea_map_clear(&pass.sites);
    sea_map_clear(&pass.blocks);
    sea_map_clear(&pass.domains);
    return rc;
}

char *sea_stack_text(struct sea_reader *reader, uint32_t stack)
{
    return sea_select_text(reader,
                           "SELECT group_concat(name, ' < ') FROM (SELECT coalesce(s.name, '?') AS name FROM stack k"
                           " LEFT JOIN symbol s ON s.id = k.symbol_id WHERE k.id = ? ORDER BY k.depth)",
                           stack);
}
