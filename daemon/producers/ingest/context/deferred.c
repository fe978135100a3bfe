#include "daemon/producers/ingest/context/deferred.h"

/* Past this, waiting for a slow ring costs more than a misplaced id would. */
enum { MAX_DEFERRED_BYTES = 32 << 20 };
enum { MAX_SPARE_CALLS = 4096 };

struct entry {
    int64_t made_at;
    uint64_t number;
    struct kept_call {
        sea_handler *handler;
        struct sea_call call;
        uint64_t data[];
    } * kept;
};

struct sea_deferred_state {
    struct entry *entries;
    uint64_t count;
    size_t bytes;
    bool is_running;
};

/* Of the size without data. A pass frees too many at once for malloc's own cache. Only the event loop comes here. */
static struct kept_call *spares[MAX_SPARE_CALLS];
static size_t spare_count;

static size_t size_of(const struct sea_call *call)
{
    return sizeof(struct kept_call) + call->record.data_bytes + call->record.name_bytes;
}

static struct kept_call *allocate(size_t bytes)
{
    return bytes == sizeof(struct kept_call) && spare_count ? spares[--spare_count] : sea_realloc(NULL, bytes);
}

static void release(struct kept_call *kept, size_t bytes)
{
    if (bytes == sizeof(*kept) && spare_count < MAX_SPARE_CALLS)
        spares[spare_count++] = kept;
    else
        free(kept);
}

void sea_ingest_defer(struct sea_ingest_ctx *ctx, const struct sea_call *call, sea_handler *handler)
{
    struct sea_call copy = *call;
    copy.subject.id = sea_writer_keep_task(ctx->writer, call->subject.id);
    if (ctx->deferred->is_running) {
        handler(ctx, &copy);
        return;
    }
    struct kept_call *kept = allocate(size_of(call));
    kept->handler = handler;
    kept->call = copy;
    if (call->record.data)
        kept->call.record.data = memcpy(kept->data, call->record.data, call->record.data_bytes);
    if (call->record.name)
        kept->call.record.name =
            memcpy((char *)kept->data + call->record.data_bytes, call->record.name, call->record.name_bytes);
    arrput(ctx->deferred->entries, ((struct entry){ call->made_at, ctx->deferred->count++, kept }));
    ctx->deferred->bytes += size_of(call);
}

static int compare(const void *first, const void *second)
{
    const struct entry *a = first, *b = second;
    if (a->made_at != b->made_at)
        return a->made_at < b->made_at ? -1 : 1;
    return a->number < b->number ? -1 : 1;
}

void sea_deferred_run(struct sea_ingest_ctx *ctx, int64_t ts)
{
    if (ctx->deferred->bytes > MAX_DEFERRED_BYTES)
        ts = INT64_MAX;
    struct entry *due = NULL, *later = NULL;
    SEA_EACH(each, ctx->deferred->entries)
        arrput(*(each->made_at < ts ? &due : &later), *each);
    arrfree(ctx->deferred->entries);
    ctx->deferred->entries = later;
    if (due)
        qsort(due, arrlenu(due), sizeof(*due), compare);

    ctx->deferred->is_running = true;
    SEA_EACH(each, due) {
        size_t bytes = size_of(&each->kept->call);
        ctx->deferred->bytes -= bytes;
        each->kept->handler(ctx, &each->kept->call);
        release(each->kept, bytes);
    }
    ctx->deferred->is_running = false;
    arrfree(due);
}

static size_t held_bytes(const struct sea_ingest_ctx *ctx)
{
    return ctx->deferred->bytes;
}

static void close_part(struct sea_ingest_ctx *ctx)
{
    sea_deferred_run(ctx, INT64_MAX);
}

const struct sea_ingest_part sea_deferred_part = { sizeof(struct sea_deferred_state), held_bytes, close_part };
